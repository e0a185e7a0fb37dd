package io.jccl.internal.schedule;

/**
 * A collective, defined by its <em>shares</em>: the parts of the data that it treats as units. An
 * AllReduce has one share, the vector; an AllGather has one per rank. A rank's input and output
 * each hold some of the shares, in rising order.
 */
public enum Operator {
  ALL_REDUCE("AllReduce"),
  REDUCE_SCATTER("ReduceScatter"),
  ALL_GATHER("AllGather"),
  BROADCAST("Broadcast");

  private final String title;

  Operator(String title) {
    this.title = title;
  }

  public boolean reduces() {
    return this == ALL_REDUCE || this == REDUCE_SCATTER;
  }

  public boolean hasRoot() {
    return this == BROADCAST;
  }

  public int shareCount(int ranks) {
    return this == ALL_REDUCE || this == BROADCAST ? 1 : ranks;
  }

  /** The shares in a rank's input. */
  public Shares input(int rank, int ranks, int root) {
    return switch (this) {
      case ALL_REDUCE, REDUCE_SCATTER -> Shares.first(shareCount(ranks));
      case ALL_GATHER -> Shares.only(rank);
      case BROADCAST -> rank == root ? Shares.first(1) : Shares.NONE;
    };
  }

  /** The shares in a rank's output. */
  public Shares output(int rank, int ranks, int root) {
    return switch (this) {
      case ALL_REDUCE, ALL_GATHER, BROADCAST -> Shares.first(shareCount(ranks));
      case REDUCE_SCATTER -> Shares.only(rank);
    };
  }

  @Override
  public String toString() {
    return title;
  }
}

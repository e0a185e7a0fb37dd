package io.jccl.internal.schedule;

/**
 * A collective, defined by its <em>shares</em>: the parts of the data that it treats as units. An
 * AllReduce has one share, the vector; an AllGather has one per rank; an AlltoAll has one per pair,
 * and what rank i sends to rank j is share {@code i * ranks + j}. A rank's input and output each
 * hold some of the shares, in rising order. In a V form the shares differ in size.
 */
public enum Operator {
  ALL_REDUCE("AllReduce"),
  REDUCE_SCATTER("ReduceScatter"),
  ALL_GATHER("AllGather"),
  BROADCAST("Broadcast"),
  REDUCE("Reduce"),
  SCATTER("Scatter"),
  GATHER("Gather"),
  REDUCE_SCATTER_V("ReduceScatterV"),
  ALL_GATHER_V("AllGatherV"),
  ALL_TO_ALL("AlltoAll"),
  ALL_TO_ALL_V("AlltoAllV"),
  ALL_TO_ALL_VC("AlltoAllVC");

  private final String title;

  Operator(String title) {
    this.title = title;
  }

  /** Returns the operator with equal shares that a V form generalises, or else this operator. */
  public Operator plain() {
    return switch (this) {
      case REDUCE_SCATTER_V -> REDUCE_SCATTER;
      case ALL_GATHER_V -> ALL_GATHER;
      case ALL_TO_ALL_V, ALL_TO_ALL_VC -> ALL_TO_ALL;
      default -> this;
    };
  }

  public boolean reduces() {
    return this == ALL_REDUCE || this == REDUCE || plain() == REDUCE_SCATTER;
  }

  public boolean hasRoot() {
    return this == BROADCAST || this == REDUCE || this == SCATTER || this == GATHER;
  }

  /** Whether a share that is in both the input and the output may be the same memory. */
  public boolean runsInPlace() {
    return plain() != ALL_TO_ALL;
  }

  /** Whether the whole vector is the only share. */
  public boolean hasOneShare() {
    return this == ALL_REDUCE || this == BROADCAST || this == REDUCE;
  }

  public int shareCount(int ranks) {
    if (hasOneShare()) {
      return 1;
    }
    return plain() == ALL_TO_ALL ? Math.multiplyExact(ranks, ranks) : ranks;
  }

  /** The shares in a rank's input. */
  public Shares input(int rank, int ranks, int root) {
    return switch (this) {
      case ALL_REDUCE, REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_V -> Shares.first(shareCount(ranks));
      case ALL_GATHER, ALL_GATHER_V, GATHER -> Shares.only(rank);
      case BROADCAST, SCATTER -> rank == root ? Shares.first(shareCount(ranks)) : Shares.NONE;
      case ALL_TO_ALL, ALL_TO_ALL_V, ALL_TO_ALL_VC -> new Shares(rank * ranks, 1, ranks);
    };
  }

  /** The shares in a rank's output. */
  public Shares output(int rank, int ranks, int root) {
    return switch (this) {
      case ALL_REDUCE, BROADCAST, ALL_GATHER, ALL_GATHER_V -> Shares.first(shareCount(ranks));
      case REDUCE_SCATTER, REDUCE_SCATTER_V, SCATTER -> Shares.only(rank);
      case REDUCE, GATHER -> rank == root ? Shares.first(shareCount(ranks)) : Shares.NONE;
      case ALL_TO_ALL, ALL_TO_ALL_V, ALL_TO_ALL_VC -> new Shares(rank, ranks, ranks);
    };
  }

  @Override
  public String toString() {
    return title;
  }
}

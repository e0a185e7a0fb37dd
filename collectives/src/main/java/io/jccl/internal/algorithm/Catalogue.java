package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Lowering;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.schedule.Slice;
import io.jccl.internal.schedule.Steps;
import java.util.List;
import java.util.stream.IntStream;

/** Every algorithm, by name. */
@SuppressWarnings("ImmutableEnumChecker") // Algorithms have no state.
public enum Catalogue {
  RING("ring", new Ring()),
  FULLMESH("fullmesh", new Fullmesh()),
  ONE_ROUND("fullmesh (one round)", new Fullmesh.OneRound());

  private final String title;
  private final Algorithm algorithm;

  Catalogue(String title, Algorithm algorithm) {
    this.title = title;
    this.algorithm = algorithm;
  }

  /** One rank's schedule when all ranks form one group. */
  public Schedule schedule(Operator operator, int rank, int ranks, int root) {
    Group group = new Group(IntStream.range(0, ranks).boxed().toList(), rank);
    boolean oneShare = operator == Operator.ALL_REDUCE || operator == Operator.BROADCAST;
    Partition partition =
        Partition.even(operator.shareCount(ranks), oneShare ? algorithm.blocks(ranks) : 1);
    Slice all = Slice.range(0, partition.blockCount());
    List<Slice> shares = all.split(operator.shareCount(ranks));
    Steps steps =
        switch (operator) {
          case ALL_REDUCE -> algorithm.allReduce(group, all);
          case REDUCE_SCATTER -> algorithm.reduceScatter(group, shares);
          case ALL_GATHER -> algorithm.allGather(group, shares);
          case BROADCAST -> algorithm.broadcast(group, all, root);
        };
    return Lowering.lower(operator, rank, ranks, root, partition, steps);
  }

  @Override
  public String toString() {
    return title;
  }
}

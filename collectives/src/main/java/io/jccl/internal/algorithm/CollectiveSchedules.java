package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Lowering;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.schedule.Steps;
import java.util.Arrays;
import java.util.List;

/** Makes each rank's schedule for an operator that one algorithm runs on all ranks. Immutable. */
public final class CollectiveSchedules {
  private final Operator operator;
  private final Algorithm algorithm;
  private final List<Integer> members;
  private final Lowering.FoldOrder foldOrder;
  private final int[] memberOfRank;
  private final Partition partition;

  /** Holds the blocks of each share, in the order of the members. It is empty for an AlltoAll. */
  private final List<BlockSet> shareBlocks;

  /**
   * @param members every rank once, in the order in which the algorithm is to see them
   */
  public CollectiveSchedules(
      Operator operator, Algorithm algorithm, List<Integer> members, Lowering.FoldOrder foldOrder) {
    this.operator = operator;
    this.algorithm = algorithm;
    this.members = List.copyOf(members);
    this.foldOrder = foldOrder;
    memberOfRank = new int[members.size()];
    for (int member = 0; member < members.size(); member++) {
      memberOfRank[members.get(member)] = member;
    }
    if (operator.hasOneShare()) {
      partition = Partition.of(List.of(algorithm.vectorBounds(operator, members.size())));
      shareBlocks = List.of(partition.blocksOf(0));
    } else if (operator.plain() == Operator.ALL_TO_ALL) {
      partition = Partition.whole(operator.shareCount(members.size()));
      shareBlocks = List.of();
    } else {
      partition =
          Partition.of(Arrays.stream(memberOfRank).mapToObj(algorithm::shareBounds).toList());
      shareBlocks = members.stream().map(partition::blocksOf).toList();
    }
  }

  public Operator operator() {
    return operator;
  }

  public Partition partition() {
    return partition;
  }

  /** See {@link Algorithm#relays}. */
  public boolean relays() {
    return operator.plain() == Operator.ALL_TO_ALL && algorithm.relays();
  }

  /** See {@link Schedule#takesTurns}. */
  public boolean takesTurns() {
    return algorithm.takesTurns();
  }

  /** Returns what one rank moves, before the blocks are given places in memory. */
  public Steps steps(int rank, int root) {
    if (members.size() == 1) {
      return new Steps();
    }
    RankGroup group = new RankGroup(members, memberOfRank[rank]);
    int rootMember = memberOfRank[root];
    return switch (operator) {
      case ALL_REDUCE -> algorithm.allReduce(group, shareBlocks.get(0));
      case BROADCAST -> algorithm.broadcast(group, shareBlocks.get(0), rootMember);
      case REDUCE -> algorithm.reduce(group, shareBlocks.get(0), rootMember);
      case REDUCE_SCATTER, REDUCE_SCATTER_V -> algorithm.reduceScatter(group, shareBlocks);
      case ALL_GATHER, ALL_GATHER_V -> algorithm.allGather(group, shareBlocks);
      case SCATTER -> algorithm.scatter(group, shareBlocks, rootMember);
      case GATHER -> algorithm.scatter(group, shareBlocks, rootMember).mirrored();
      case ALL_TO_ALL, ALL_TO_ALL_V, ALL_TO_ALL_VC -> algorithm.allToAll(group);
    };
  }

  public Schedule schedule(int rank, int root) {
    Schedule empty =
        new Schedule(
            operator, rank, members.size(), root, partition, List.of(), algorithm.takesTurns());
    return Lowering.lower(empty, steps(rank, root), foldOrder);
  }
}

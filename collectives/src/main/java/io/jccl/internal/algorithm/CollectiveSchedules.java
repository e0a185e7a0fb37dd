package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Lowering;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Partition;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.schedule.Steps;
import java.util.Arrays;
import java.util.List;

/** An operator, run by one algorithm over all ranks of a communicator. Immutable. */
public final class CollectiveSchedules {
  private final Operator operator;
  private final Algorithm algorithm;
  private final List<Integer> members;
  private final Lowering.Fold fold;
  private final int[] memberOfRank;
  private final Partition partition;

  /** The operator's shares in the order of the members; none for an AlltoAll. */
  private final List<BlockSet> slices;

  /**
   * @param members every rank once, in the order in which the algorithm is to see them
   */
  public CollectiveSchedules(
      Operator operator, Algorithm algorithm, List<Integer> members, Lowering.Fold fold) {
    this.operator = operator;
    this.algorithm = algorithm;
    this.members = List.copyOf(members);
    this.fold = fold;
    memberOfRank = new int[members.size()];
    for (int member = 0; member < members.size(); member++) {
      memberOfRank[members.get(member)] = member;
    }
    if (operator.hasOneShare()) {
      partition = Partition.of(List.of(algorithm.vectorCuts(operator, members.size())));
      slices = List.of(partition.blocksOf(0));
    } else if (operator.plain() == Operator.ALL_TO_ALL) {
      partition = Partition.even(operator.shareCount(members.size()), 1);
      slices = List.of();
    } else {
      partition = Partition.of(Arrays.stream(memberOfRank).mapToObj(algorithm::sliceCuts).toList());
      slices = members.stream().map(partition::blocksOf).toList();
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

  /** What one rank moves: its schedule, before the blocks are given places in memory. */
  /** See {@link Schedule#takesTurns}. */
  public boolean takesTurns() {
    return algorithm.takesTurns();
  }

  public Steps steps(int rank, int root) {
    if (members.size() == 1) {
      return new Steps();
    }
    RankGroup group = new RankGroup(members, memberOfRank[rank]);
    int rootMember = memberOfRank[root];
    return switch (operator) {
      case ALL_REDUCE -> algorithm.allReduce(group, slices.get(0));
      case BROADCAST -> algorithm.broadcast(group, slices.get(0), rootMember);
      case REDUCE -> algorithm.reduce(group, slices.get(0), rootMember);
      case REDUCE_SCATTER, REDUCE_SCATTER_V -> algorithm.reduceScatter(group, slices);
      case ALL_GATHER, ALL_GATHER_V -> algorithm.allGather(group, slices);
      case SCATTER -> algorithm.scatter(group, slices, rootMember);
      case GATHER -> algorithm.scatter(group, slices, rootMember).mirrored();
      case ALL_TO_ALL, ALL_TO_ALL_V, ALL_TO_ALL_VC -> algorithm.allToAll(group);
    };
  }

  public Schedule schedule(int rank, int root) {
    Schedule frame =
        new Schedule(
            operator, rank, members.size(), root, partition, List.of(), algorithm.takesTurns());
    return Lowering.lower(frame, steps(rank, root), fold);
  }
}

package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/**
 * Says what moves where in one group. Most operators derive from the reduce-scatter and the
 * scatter. An algorithm need only have what the operators in its {@link Catalogue} line use. Roots
 * are members, and all members get equally many steps.
 */
public interface Algorithm {

  /** Leaves slice j, reduced over all members, on member j. */
  default Steps reduceScatter(RankGroup group, List<BlockSet> slices) {
    throw lacks(Operator.REDUCE_SCATTER);
  }

  /** Brings slice j from the root to member j. Mirrored, it gathers. */
  default Steps scatter(RankGroup group, List<BlockSet> slices, int root) {
    throw lacks(Operator.SCATTER);
  }

  /** Brings each member's block for another to it. The group is the whole communicator. */
  default Steps allToAll(RankGroup group) {
    throw lacks(Operator.ALL_TO_ALL);
  }

  /** Brings slice j from member j to all members. */
  default Steps allGather(RankGroup group, List<BlockSet> slices) {
    return reduceScatter(group, slices).mirrored();
  }

  default Steps allReduce(RankGroup group, BlockSet vector) {
    List<BlockSet> slices = vector.split(group.size());
    return reduceScatter(group, slices).then(allGather(group, slices));
  }

  default Steps broadcast(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> slices = vector.split(group.size());
    return scatter(group, slices, root)
        .then(allGather(group, slices))
        .sparing(group.rankOf(root), group.ownRank());
  }

  default Steps reduce(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> slices = vector.split(group.size());
    return reduceScatter(group, slices).then(scatter(group, slices, root).mirrored());
  }

  /** The blocks that the vector of an AllReduce, a Broadcast or a Reduce must come in. */
  default Cuts vectorCuts(Operator operator, int members) {
    return Cuts.even(members);
  }

  /** The blocks that a member's slice must come in. An algorithm that cuts it cannot be nested. */
  default Cuts sliceCuts(int member) {
    return Cuts.WHOLE;
  }

  /** Whether an AlltoAll's blocks pass through third ranks. */
  default boolean relays() {
    return false;
  }

  /** See {@link Schedule#takesTurns}. */
  default boolean takesTurns() {
    return false;
  }

  private UnsupportedOperationException lacks(Operator operator) {
    return new UnsupportedOperationException(getClass().getSimpleName() + " has no " + operator);
  }
}

package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/**
 * A collective algorithm: a pure function that gives the {@link Steps} of one member of a {@link
 * RankGroup}. All members must get equally many steps, and a root is given as a member.
 *
 * <p>In a parameter named {@code owned}, element j is the set of blocks that member j owns: the
 * blocks that it is left with after a reduce-scatter or a scatter, or that it brings to an
 * all-gather. A {@code vector} is the set of all blocks of the data.
 *
 * <p>Most operators have a default that is built from the reduce-scatter and the scatter. {@link
 * NamedAlgorithm} lists the operators that each algorithm serves, and an algorithm may leave out
 * the methods that those do not need. The costs in the implementations are for p members and a
 * vector of n bytes.
 */
public interface Algorithm {

  /** Leaves each member with the blocks that it owns, reduced over all members. */
  default Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    throw lacks(Operator.REDUCE_SCATTER);
  }

  /**
   * Sends each member the blocks that it owns, from the root. A gather is these steps {@linkplain
   * Steps#mirrored in reverse}.
   */
  default Steps scatter(RankGroup group, List<BlockSet> owned, int root) {
    throw lacks(Operator.SCATTER);
  }

  /** Delivers the block that each member has for each other. The group must be all ranks. */
  default Steps allToAll(RankGroup group) {
    throw lacks(Operator.ALL_TO_ALL);
  }

  /** Copies the blocks that each member owns to all members. */
  default Steps allGather(RankGroup group, List<BlockSet> owned) {
    return reduceScatter(group, owned).mirrored();
  }

  default Steps allReduce(RankGroup group, BlockSet vector) {
    List<BlockSet> owned = vector.split(group.size());
    return reduceScatter(group, owned).then(allGather(group, owned));
  }

  default Steps broadcast(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> owned = vector.split(group.size());
    return scatter(group, owned, root)
        .then(allGather(group, owned))
        .withoutSendsTo(group.rankOf(root), group.ownRank());
  }

  default Steps reduce(RankGroup group, BlockSet vector, int root) {
    List<BlockSet> owned = vector.split(group.size());
    return reduceScatter(group, owned).then(scatter(group, owned, root).mirrored());
  }

  /** Says how the vector of an AllReduce, a Broadcast or a Reduce must be divided into blocks. */
  default BlockBounds vectorBounds(Operator operator, int members) {
    return BlockBounds.even(members);
  }

  /**
   * Says how a member's share must be divided into blocks. An algorithm that divides shares cannot
   * be the inner one of a {@link Nested}.
   */
  default BlockBounds shareBounds(int member) {
    return BlockBounds.WHOLE;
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

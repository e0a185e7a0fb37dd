package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * The double binary tree of Sanders, Speck and Träff, which NCCL calls Tree. An AllReduce takes 2
 * ceil(log2 p) steps, in which a member sends about 2n bytes.
 *
 * <p>Each tree carries half of the vector, and at most one member has children in both. Each tree
 * has its own lane, since a link may lead up in one tree and down in the other, and a shared stream
 * would make one wait for the other.
 */
final class DoubleBinaryTree implements Algorithm {

  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    List<BlockSet> halves = vector.split(2);
    Steps down =
        down(group, halves.get(0), node -> node)
            .alongside(down(group, halves.get(1), node -> inSecondTree(node, group.size())), 1);
    return down.mirroredReducing().then(down);
  }

  /**
   * The Broadcast's root is the top of the first tree. It sends the second half of the vector to
   * the top of the second tree, which passes that half down.
   */
  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    int size = group.size();
    List<BlockSet> halves = vector.split(2);
    IntUnaryOperator second = node -> (inSecondTree(node, size) + root) % size;
    Steps secondHalf =
        new Steps()
            .hop(
                group.ownRank(),
                group.rankOf(root),
                group.rankOf(second.applyAsInt(0)),
                halves.get(1))
            .then(down(group, halves.get(1), second));
    return down(group, halves.get(0), node -> (node + root) % size)
        .alongside(secondHalf, 1)
        .withoutSendsTo(group.rankOf(root), group.ownRank());
  }

  @Override
  public Steps reduce(RankGroup group, BlockSet vector, int root) {
    return broadcast(group, vector, root).mirroredReducing();
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return BlockBounds.even(2);
  }

  /**
   * Sends half of the vector down one tree. A node's lowest set bit is lower than its parent's, so
   * the position of that bit gives the step in which the node receives.
   */
  private static Steps down(RankGroup group, BlockSet half, IntUnaryOperator memberAt) {
    Steps steps = Steps.idle(group.doublings());
    for (int node = 1; node < group.size(); node++) {
      int child = memberAt.applyAsInt(node);
      int parent = memberAt.applyAsInt(parentOf(node, group.size()));
      Steps.Step step = steps.list().get(steps.count() - 1 - Integer.numberOfTrailingZeros(node));
      if (parent == group.self()) {
        step.send(group.rankOf(child), half);
      } else if (child == group.self()) {
        step.receive(group.rankOf(parent), half);
      }
    }
    return steps;
  }

  private static int parentOf(int node, int size) {
    int bit = Integer.lowestOneBit(node);
    int above = (node - bit) | (2 * bit);
    return above < size ? above : node - bit;
  }

  private static int inSecondTree(int node, int size) {
    return size % 2 == 0 ? size - 1 - node : (node + 1) % size;
  }
}

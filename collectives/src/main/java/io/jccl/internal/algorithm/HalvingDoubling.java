package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Rabenseifner's recursive halving and doubling, which HCCL calls H-D_R. If p is a power of two, an
 * AllReduce takes 2 log2 p steps, in which a member sends 2n (p - 1) / p bytes.
 *
 * <p>Otherwise the first members form pairs, and one of each pair hands its data to the other, so
 * that a power of two of <em>survivors</em> is left. That costs two more steps of n bytes each.
 */
final class HalvingDoubling implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    Survivors survivors = new Survivors(group, 0);
    return survivors
        .reducePairs(BlockSet.concat(owned))
        .then(survivors.halve(survivors.merge(owned)))
        .then(survivors.sendToPartners(owned));
  }

  @Override
  public Steps scatter(RankGroup group, List<BlockSet> owned, int root) {
    Survivors survivors = new Survivors(group, root);
    return survivors.scatter(survivors.merge(owned)).then(survivors.sendToPartners(owned));
  }

  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    Survivors survivors = new Survivors(group, 0);
    Steps reduction =
        survivors.reducePairs(vector).then(survivors.halve(vector.split(survivors.count)));
    return reduction.then(reduction.mirrored());
  }

  @Override
  public Steps reduce(RankGroup group, BlockSet vector, int root) {
    Survivors survivors = new Survivors(group, root);
    List<BlockSet> owned = vector.split(survivors.count);
    return survivors
        .reducePairs(vector)
        .then(survivors.halve(owned))
        .then(survivors.scatter(owned).mirrored());
  }

  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    return new BinomialTree().broadcast(group, vector, root);
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return operator == Operator.BROADCAST
        ? BlockBounds.WHOLE
        : BlockBounds.even(Integer.highestOneBit(members));
  }

  /**
   * The power-of-two subgroup. Of a pair, the even member survives, unless the odd one is the root.
   */
  private static final class Survivors {
    final int count;
    private final RankGroup group;
    private final int root;
    private final int pairs;
    private final int own;
    private final boolean survives;

    Survivors(RankGroup group, int root) {
      this.group = group;
      this.root = root;
      count = Integer.highestOneBit(group.size());
      pairs = group.size() - count;
      own = survivorOf(group.self());
      survives = memberOf(own) == group.self();
    }

    private int survivorOf(int member) {
      return member < 2 * pairs ? member / 2 : member - pairs;
    }

    private int memberOf(int survivor) {
      if (survivor >= pairs) {
        return survivor + pairs;
      }
      return root == 2 * survivor + 1 ? root : 2 * survivor;
    }

    /**
     * Returns the blocks that each survivor owns: its own, and those of its partner if it has one.
     */
    List<BlockSet> merge(List<BlockSet> owned) {
      List<BlockSet> merged = new ArrayList<>();
      for (int pair = 0; pair < pairs; pair++) {
        merged.add(BlockSet.concat(owned.subList(2 * pair, 2 * pair + 2)));
      }
      merged.addAll(owned.subList(2 * pairs, owned.size()));
      return merged;
    }

    Steps reducePairs(BlockSet vector) {
      return sendToPartners(Collections.nCopies(group.size(), vector)).mirroredReducing();
    }

    /** The survivor of each pair sends its partner the blocks that the partner owns. */
    Steps sendToPartners(List<BlockSet> owned) {
      if (own >= pairs) {
        return Steps.idle(pairs > 0 ? 1 : 0);
      }
      int partner = memberOf(own) ^ 1;
      return new Steps()
          .hop(group.ownRank(), rankOf(own), group.rankOf(partner), owned.get(partner));
    }

    /** Runs a reduce-scatter among the survivors, by recursive halving. */
    Steps halve(List<BlockSet> owned) {
      Steps steps = new Steps();
      for (int d = count / 2; d >= 1; d /= 2) {
        Steps.Step step = steps.step();
        if (survives) {
          step.send(rankOf(own ^ d), half(owned, own ^ d, d))
              .receiveReduce(rankOf(own ^ d), half(owned, own, d));
        }
      }
      return steps;
    }

    /** Runs a scatter among the survivors, down a binomial tree. */
    Steps scatter(List<BlockSet> owned) {
      Steps steps = new Steps();
      for (int d = count / 2; d >= 1; d /= 2) {
        Steps.Step step = steps.step();
        int fromRoot = (own ^ survivorOf(root)) % (2 * d);
        if (survives && fromRoot == 0) {
          step.send(rankOf(own ^ d), half(owned, own ^ d, d));
        } else if (survives && fromRoot == d) {
          step.receive(rankOf(own ^ d), half(owned, own, d));
        }
      }
      return steps;
    }

    private static BlockSet half(List<BlockSet> owned, int survivor, int d) {
      return BlockSet.concat(owned.subList(survivor / d * d, survivor / d * d + d));
    }

    private int rankOf(int survivor) {
      return group.rankOf(memberOf(survivor));
    }
  }
}

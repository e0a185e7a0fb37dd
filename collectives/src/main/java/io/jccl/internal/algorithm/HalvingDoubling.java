package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * H-D_R: Rabenseifner's recursive halving and doubling. It needs a power of two, so the first
 * members fold in pairs until that many <em>survivors</em> are left.
 */
final class HalvingDoubling implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> slices) {
    Survivors survivors = new Survivors(group, 0);
    return survivors
        .fold(BlockSet.concat(slices))
        .then(survivors.halve(survivors.merge(slices)))
        .then(survivors.unfold(slices));
  }

  @Override
  public Steps scatter(RankGroup group, List<BlockSet> slices, int root) {
    Survivors survivors = new Survivors(group, root);
    return survivors.spread(survivors.merge(slices)).then(survivors.unfold(slices));
  }

  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    Survivors survivors = new Survivors(group, 0);
    Steps reduction = survivors.fold(vector).then(survivors.halve(vector.split(survivors.count)));
    return reduction.then(reduction.mirrored());
  }

  @Override
  public Steps reduce(RankGroup group, BlockSet vector, int root) {
    Survivors survivors = new Survivors(group, root);
    List<BlockSet> slices = vector.split(survivors.count);
    return survivors
        .fold(vector)
        .then(survivors.halve(slices))
        .then(survivors.spread(slices).mirrored());
  }

  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    return new BinomialTree().broadcast(group, vector, root);
  }

  @Override
  public Cuts vectorCuts(Operator operator, int members) {
    return operator == Operator.BROADCAST ? Cuts.WHOLE : Cuts.even(Integer.highestOneBit(members));
  }

  /** Of a pair, the even member survives, unless the odd one is the root. */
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

    /** Each survivor's slice: its own and its partner's. */
    List<BlockSet> merge(List<BlockSet> slices) {
      List<BlockSet> merged = new ArrayList<>();
      for (int pair = 0; pair < pairs; pair++) {
        merged.add(BlockSet.concat(slices.subList(2 * pair, 2 * pair + 2)));
      }
      merged.addAll(slices.subList(2 * pairs, slices.size()));
      return merged;
    }

    Steps fold(BlockSet vector) {
      return unfold(Collections.nCopies(group.size(), vector)).mirroredReducing();
    }

    /** Each survivor of a pair hands its partner the partner's slice. */
    Steps unfold(List<BlockSet> slices) {
      if (own >= pairs) {
        return Steps.idle(pairs > 0 ? 1 : 0);
      }
      int partner = memberOf(own) ^ 1;
      return new Steps()
          .hop(group.ownRank(), rankOf(own), group.rankOf(partner), slices.get(partner));
    }

    /** A reduce-scatter among the survivors. */
    Steps halve(List<BlockSet> slices) {
      Steps steps = new Steps();
      for (int d = count / 2; d >= 1; d /= 2) {
        Steps.Step step = steps.step();
        if (survives) {
          step.send(rankOf(own ^ d), half(slices, own ^ d, d))
              .receiveReduce(rankOf(own ^ d), half(slices, own, d));
        }
      }
      return steps;
    }

    /** A scatter among the survivors. */
    Steps spread(List<BlockSet> slices) {
      Steps steps = new Steps();
      for (int d = count / 2; d >= 1; d /= 2) {
        Steps.Step step = steps.step();
        int fromRoot = (own ^ survivorOf(root)) % (2 * d);
        if (survives && fromRoot == 0) {
          step.send(rankOf(own ^ d), half(slices, own ^ d, d));
        } else if (survives && fromRoot == d) {
          step.receive(rankOf(own ^ d), half(slices, own, d));
        }
      }
      return steps;
    }

    private static BlockSet half(List<BlockSet> slices, int survivor, int d) {
      return BlockSet.concat(slices.subList(survivor / d * d, survivor / d * d + d));
    }

    private int rankOf(int survivor) {
      return group.rankOf(memberOf(survivor));
    }
  }
}

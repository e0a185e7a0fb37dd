package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/**
 * The ring algorithm, in which a member only ever sends to the next one. An AllReduce takes 2 (p -
 * 1) steps, in which a member sends 2n (p - 1) / p bytes, the least possible. A Broadcast and a
 * Reduce pass the vector along a chain.
 */
final class Ring implements Algorithm {

  @Override
  public Steps reduceScatter(RankGroup ring, List<BlockSet> owned) {
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      steps
          .step()
          .send(ring.rankAhead(1), owned.get(ring.ahead(-k - 1)))
          .receiveReduce(ring.rankAhead(-1), owned.get(ring.ahead(-k - 2)));
    }
    return steps;
  }

  @Override
  public Steps allGather(RankGroup ring, List<BlockSet> owned) {
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      steps
          .step()
          .send(ring.rankAhead(1), owned.get(ring.ahead(-k)))
          .receive(ring.rankAhead(-1), owned.get(ring.ahead(-k - 1)));
    }
    return steps;
  }

  /** The blocks of the farthest member leave first, so that all arrive in the last step. */
  @Override
  public Steps scatter(RankGroup ring, List<BlockSet> owned, int root) {
    int hops = ring.ahead(-root);
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      Steps.Step step = steps.step();
      if (k >= hops) {
        step.send(ring.rankAhead(1), owned.get(ring.ahead(-k - 1)));
      }
      if (hops > 0 && k >= hops - 1) {
        step.receive(ring.rankAhead(-1), owned.get(ring.ahead(-k - 2)));
      }
    }
    return steps;
  }

  @Override
  public Steps broadcast(RankGroup ring, BlockSet vector, int root) {
    return chain(ring, vector, root, 1);
  }

  @Override
  public Steps reduce(RankGroup ring, BlockSet vector, int root) {
    return chain(ring, vector, root, -1).mirroredReducing();
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return operator == Operator.ALL_REDUCE ? BlockBounds.even(members) : BlockBounds.WHOLE;
  }

  /** Passes the whole vector on, hop by hop. The engine's chunks make the hops overlap. */
  private static Steps chain(RankGroup ring, BlockSet vector, int root, int direction) {
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      int from = Math.floorMod(root + direction * k, ring.size());
      int to = Math.floorMod(from + direction, ring.size());
      steps.hop(ring.ownRank(), ring.rankOf(from), ring.rankOf(to), vector);
    }
    return steps;
  }
}

package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockBounds;
import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.schedule.Steps;

/**
 * The binomial tree, which moves the whole vector down or up in ceil(log2 p) steps of n bytes each.
 * An AllReduce goes up and then down. The tuner uses it in place of {@link Nhr} for small messages,
 * and {@link HalvingDoubling} uses it for its Broadcast.
 */
final class BinomialTree implements Algorithm {

  @Override
  public Steps broadcast(RankGroup group, BlockSet vector, int root) {
    int position = group.ahead(-root);
    Steps steps = new Steps();
    for (int d = Integer.highestOneBit(group.size() - 1); d >= 1; d /= 2) {
      Steps.Step step = steps.step();
      if (position % (2 * d) == 0 && position + d < group.size()) {
        step.send(group.rankAhead(d), vector);
      } else if (position % (2 * d) == d) {
        step.receive(group.rankAhead(-d), vector);
      }
    }
    return steps;
  }

  @Override
  public Steps reduce(RankGroup group, BlockSet vector, int root) {
    return broadcast(group, vector, root).mirroredReducing();
  }

  @Override
  public Steps allReduce(RankGroup group, BlockSet vector) {
    return reduce(group, vector, 0).then(broadcast(group, vector, 0));
  }

  @Override
  public BlockBounds vectorBounds(Operator operator, int members) {
    return BlockBounds.WHOLE;
  }
}

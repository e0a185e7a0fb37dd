package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/** NB. Both phases send to later members, over growing distances; the AllGather is Bruck's. */
final class NonuniformBruck extends DoublingDistances {
  NonuniformBruck() {
    super(1);
  }

  @Override
  public Steps allGather(RankGroup group, List<BlockSet> slices) {
    Steps steps = new Steps();
    for (int k = 0; k < group.doublings(); k++) {
      int d = 1 << k;
      int count = Math.min(d, group.size() - d);
      steps
          .step()
          .send(group.rankAhead(d), BlockSet.concat(count, j -> slices.get(group.ahead(-j))))
          .receive(
              group.rankAhead(-d), BlockSet.concat(count, j -> slices.get(group.ahead(-d - j))));
    }
    return steps;
  }
}

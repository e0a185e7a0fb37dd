package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/**
 * NB, HCCL's nonuniform Bruck algorithm. Both phases send to later members over doubling distances,
 * and the AllGather is Bruck's. An AllReduce takes 2 ceil(log2 p) steps, in which a member sends 2n
 * (p - 1) / p bytes.
 */
final class NonuniformBruck extends DoublingDistances {
  NonuniformBruck() {
    super(1);
  }

  @Override
  public Steps allGather(RankGroup group, List<BlockSet> owned) {
    Steps steps = new Steps();
    for (int k = 0; k < group.doublings(); k++) {
      int d = 1 << k;
      int count = Math.min(d, group.size() - d);
      steps
          .step()
          .send(group.rankAhead(d), BlockSet.concat(count, j -> owned.get(group.ahead(-j))))
          .receive(
              group.rankAhead(-d), BlockSet.concat(count, j -> owned.get(group.ahead(-d - j))));
    }
    return steps;
  }
}

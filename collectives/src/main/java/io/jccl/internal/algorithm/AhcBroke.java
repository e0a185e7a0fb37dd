package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Cuts;
import io.jccl.internal.schedule.Operator;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * AHC with whole slices for lanes: lane i is member i of every team, counted round a small team
 * again. It moves fewer blocks than AHC, but loads the members of a team unequally.
 */
final class AhcBroke extends TeamsAndLanes {
  AhcBroke(List<Integer> sizes) {
    super(sizes);
  }

  @Override
  int staff(int lane, int teamSize) {
    return lane % teamSize;
  }

  /** An AllReduce has as many lanes as the smallest team has members. */
  @Override
  public Cuts vectorCuts(Operator operator, int members) {
    return Cuts.even(Collections.min(sizes) * sizes.size());
  }

  @Override
  List<List<BlockSet>> deal(List<BlockSet> slices) {
    List<List<BlockSet>> lanes = new ArrayList<>();
    for (int lane = 0; lane < largest; lane++) {
      List<BlockSet> dues = new ArrayList<>();
      for (int team = 0; team < sizes.size(); team++) {
        dues.add(lane < sizes.get(team) ? slices.get(memberOf(team, lane)) : BlockSet.EMPTY);
      }
      lanes.add(dues);
    }
    return lanes;
  }
}

package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.CollectiveSchedules;
import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.schedule.Schedule;
import java.util.List;

/**
 * One way to run an operator on a layout. A tuner makes each of its choices only once, so equal
 * choices give equal schedules.
 *
 * @param describe the text for logs and reports, such as {@code level0 fullmesh, level1 NHR}
 * @param algorithms what runs at level0, level1 and level2, spelled as in {@code HCCL_ALGO}, and
 *     empty for a level that is not in use. One algorithm over all ranks is at level1. On a single
 *     server it is at level0, unless {@code level0:null} has removed that level.
 * @param notes where this choice departs from the settings, and why, for the caller to log once
 */
public record Choice(
    CollectiveSchedules collective, String describe, List<String> algorithms, List<String> notes) {
  public Schedule schedule(int rank, int root) {
    return collective.schedule(rank, root);
  }

  /** Whether some rank passes on a share of an AlltoAll that is neither from it nor for it. */
  public boolean relays() {
    return collective.relays();
  }

  /** Whether the network does part of the reducing. */
  public boolean usesCollNet() {
    return algorithms.contains(NamedAlgorithm.COLLNET.toString());
  }

  @Override
  public String toString() {
    return collective.operator() + " by " + describe;
  }
}

package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.Catalogue;
import io.jccl.internal.schedule.Schedule;
import java.util.List;

/** One way to run an operator on a layout. Equal choices give equal schedules. */
public interface Choice {
  Schedule schedule(int rank, int root);

  /** For logs and reports, such as {@code ring} or {@code level0 fullmesh, level1 NHR}. */
  String describe();

  /**
   * What runs at level0, level1 and level2, spelled as in {@code HCCL_ALGO}; empty for a level that
   * is not in use. A flat run over all ranks is at level1, but at level0 on a single server, unless
   * {@code level0:null} has removed that level.
   */
  List<String> algorithms();

  /** Where this choice departs from the settings, and why, for the caller to log once. */
  List<String> notes();

  /** Whether some rank passes on a share of an AlltoAll that is neither from it nor for it. */
  boolean relays();

  /** Whether the network does part of the reducing. */
  default boolean usesCollNet() {
    return algorithms().contains(Catalogue.COLLNET.toString());
  }
}

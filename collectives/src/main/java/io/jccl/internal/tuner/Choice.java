package io.jccl.internal.tuner;

import io.jccl.internal.schedule.Schedule;

/** One way to run an operator on a layout. Equal choices give equal schedules. */
public interface Choice {
  Schedule schedule(int rank, int root);

  /** For logs and reports, such as {@code ring}. */
  String describe();
}

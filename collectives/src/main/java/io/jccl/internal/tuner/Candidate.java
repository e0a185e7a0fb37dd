package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.CollectiveSchedules;
import io.jccl.internal.schedule.Schedule;
import java.util.List;

/** A tuner makes each of its choices once, so the collective's identity tells them apart. */
record Candidate(
    CollectiveSchedules collective, String describe, List<String> algorithms, List<String> notes)
    implements Choice {

  @Override
  public Schedule schedule(int rank, int root) {
    return collective.schedule(rank, root);
  }

  @Override
  public boolean relays() {
    return collective.relays();
  }

  @Override
  public String toString() {
    return collective.operator() + " by " + describe;
  }
}

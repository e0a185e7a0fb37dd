package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Slice;
import io.jccl.internal.schedule.Steps;
import java.util.List;

/** Always sends to the next member. The fewest bytes and links, but p - 1 steps a phase. */
final class Ring implements Algorithm {

  @Override
  public Steps reduceScatter(Group ring, List<Slice> slices) {
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      steps
          .step()
          .send(ring.rankAhead(1), slices.get(ring.ahead(-k - 1)))
          .receiveReduce(ring.rankAhead(-1), slices.get(ring.ahead(-k - 2)));
    }
    return steps;
  }

  @Override
  public Steps allGather(Group ring, List<Slice> slices) {
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      steps
          .step()
          .send(ring.rankAhead(1), slices.get(ring.ahead(-k)))
          .receive(ring.rankAhead(-1), slices.get(ring.ahead(-k - 1)));
    }
    return steps;
  }

  /** A chain from the root. The engine's chunks make the hops overlap. */
  @Override
  public Steps broadcast(Group ring, Slice vector, int rootMember) {
    int position = ring.ahead(-rootMember);
    Steps steps = new Steps();
    for (int k = 0; k < ring.size() - 1; k++) {
      Steps.Step step = steps.step();
      if (position == k) {
        step.send(ring.rankAhead(1), vector);
      } else if (position == k + 1) {
        step.receive(ring.rankAhead(-1), vector);
      }
    }
    return steps;
  }
}

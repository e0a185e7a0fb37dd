package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Transfer.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * What an algorithm has one rank do. The transfers of a step all read the state from before it.
 * Both ends of a transfer put it in the step of the same number, so a rank that sits a step out
 * still has that step, empty. Steps say nothing of buffers: {@link Lowering} adds those.
 */
public final class Steps {
  private final List<Step> steps = new ArrayList<>();

  /** Appends an empty step. */
  public Step step() {
    Step step = new Step();
    steps.add(step);
    return step;
  }

  /** Appends the steps of a later phase. */
  public Steps then(Steps later) {
    steps.addAll(later.steps);
    return this;
  }

  /**
   * Last step first, and every transfer turned around as a copy: an AllGather, of a ReduceScatter.
   */
  public Steps mirrored() {
    Steps mirror = new Steps();
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = mirror.step();
      steps.get(i).transfers.forEach(transfer -> step.add(transfer.reversed()));
    }
    return mirror;
  }

  public List<Step> list() {
    return Collections.unmodifiableList(steps);
  }

  /** Transfers that may all go on at once. What several peers reduce into a block folds by rank. */
  public static final class Step {
    private final List<Transfer> transfers = new ArrayList<>();

    private Step() {}

    public Step send(int peer, Slice slice) {
      return add(new Transfer(Kind.SEND, peer, 0, slice));
    }

    public Step receive(int peer, Slice slice) {
      return add(new Transfer(Kind.RECEIVE, peer, 0, slice));
    }

    public Step receiveReduce(int peer, Slice slice) {
      return add(new Transfer(Kind.RECEIVE_REDUCE, peer, 0, slice));
    }

    public Step add(Transfer transfer) {
      if (transfer.slice().size() > 0) {
        transfers.add(transfer);
      }
      return this;
    }

    public List<Transfer> transfers() {
      return Collections.unmodifiableList(transfers);
    }
  }
}

package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Transfer.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * What an algorithm has one rank do. The transfers of a step all read the state from before it.
 * Both ends of a transfer put it in the step of the same number, so a rank that sits a step out
 * still has that step, empty. Steps say nothing of buffers: {@link Lowering} adds those.
 */
public final class Steps {
  private final List<Step> steps = new ArrayList<>();

  /** Steps in which the rank does nothing. */
  public static Steps idle(int count) {
    return new Steps().paddedTo(count);
  }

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
    return reversed(Kind.RECEIVE);
  }

  /** Like {@link #mirrored}, but receivers reduce: a Reduce, of a Broadcast. */
  public Steps mirroredReducing() {
    return reversed(Kind.RECEIVE_REDUCE);
  }

  private Steps reversed(Kind receipt) {
    Steps mirror = new Steps();
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = mirror.step();
      steps.get(i).transfers.forEach(transfer -> step.add(transfer.reversed(receipt)));
    }
    return mirror;
  }

  /** Appends empty steps, to keep in line with a group that needs more of them. */
  public Steps paddedTo(int count) {
    while (steps.size() < count) {
      step();
    }
    return this;
  }

  /** Merges in the steps of something that runs at the same time, on a lane of its own. */
  public Steps alongside(Steps others, int lane) {
    paddedTo(others.count());
    for (int i = 0; i < others.count(); i++) {
      for (Transfer other : others.steps.get(i).transfers) {
        steps.get(i).add(new Transfer(other.kind(), other.peer(), lane, other.slice()));
      }
    }
    return this;
  }

  /** Drops what would be sent to a rank that has everything already. */
  public Steps sparing(int holder, int self) {
    for (Step step : steps) {
      step.transfers.removeIf(
          transfer -> (transfer.kind() == Kind.SEND ? transfer.peer() : self) == holder);
    }
    return this;
  }

  /** Drops from each transfer the blocks that its receiver has already, which are given by rank. */
  public Steps sparing(Map<Integer, BlockSet> held, int self) {
    Steps spared = new Steps();
    for (Step step : steps) {
      Step lean = spared.step();
      for (Transfer transfer : step.transfers) {
        int receiver = transfer.kind() == Kind.SEND ? transfer.peer() : self;
        BlockSet needed = transfer.slice().without(held.getOrDefault(receiver, BlockSet.EMPTY));
        lean.add(new Transfer(transfer.kind(), transfer.peer(), transfer.lane(), needed));
      }
    }
    return spared;
  }

  /** Appends a step in which one rank sends a slice to another, and the rest do nothing. */
  public Steps hop(int self, int from, int to, BlockSet slice) {
    Step step = step();
    if (self == from) {
      step.send(to, slice);
    } else if (self == to) {
      step.receive(from, slice);
    }
    return this;
  }

  public int count() {
    return steps.size();
  }

  public List<Step> list() {
    return Collections.unmodifiableList(steps);
  }

  /** Transfers that may all go on at once. What several peers reduce into a block folds by rank. */
  public static final class Step {
    private final List<Transfer> transfers = new ArrayList<>(2);

    private Step() {}

    public Step send(int peer, BlockSet slice) {
      return add(new Transfer(Kind.SEND, peer, 0, slice));
    }

    public Step receive(int peer, BlockSet slice) {
      return add(new Transfer(Kind.RECEIVE, peer, 0, slice));
    }

    public Step receiveReduce(int peer, BlockSet slice) {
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

package io.jccl.internal.schedule;

import io.jccl.internal.schedule.Transfer.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * The transfers that an algorithm gives one rank, as a sequence of steps. All transfers of a step
 * read the data as it was before that step. Both ends of a transfer have it in the step of the same
 * number, so a rank that is idle in a step has an empty one. Steps name no buffers: {@link
 * Lowering} adds those.
 */
public final class Steps {
  private final List<Step> steps = new ArrayList<>();

  /** Returns this many steps in which the rank does nothing. */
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
   * Reverses the order of the steps and the direction of each transfer, with receivers that copy.
   * This turns a ReduceScatter into an AllGather.
   */
  public Steps mirrored() {
    return reversed(Kind.RECEIVE);
  }

  /**
   * Acts like {@link #mirrored}, with receivers that reduce. This turns a Broadcast into a Reduce.
   */
  public Steps mirroredReducing() {
    return reversed(Kind.RECEIVE_REDUCE);
  }

  private Steps reversed(Kind receiveKind) {
    Steps mirror = new Steps();
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = mirror.step();
      steps.get(i).transfers.forEach(transfer -> step.add(transfer.reversed(receiveKind)));
    }
    return mirror;
  }

  /** Appends empty steps up to a count, to stay aligned with ranks that need more steps. */
  public Steps paddedTo(int count) {
    while (steps.size() < count) {
      step();
    }
    return this;
  }

  /** Merges in the steps of a phase that runs at the same time as these, on the given lane. */
  public Steps alongside(Steps others, int lane) {
    paddedTo(others.count());
    for (int i = 0; i < others.count(); i++) {
      for (Transfer other : others.steps.get(i).transfers) {
        steps.get(i).add(new Transfer(other.kind(), other.peer(), lane, other.blocks()));
      }
    }
    return this;
  }

  /** Drops the transfers to a rank that has all the data already, such as a Broadcast's root. */
  public Steps withoutSendsTo(int holder, int self) {
    for (Step step : steps) {
      step.transfers.removeIf(
          transfer -> (transfer.kind() == Kind.SEND ? transfer.peer() : self) == holder);
    }
    return this;
  }

  /** Drops from each transfer the blocks that its receiver holds. The map's keys are ranks. */
  public Steps withoutHeldBlocks(Map<Integer, BlockSet> held, int self) {
    Steps remaining = new Steps();
    for (Step step : steps) {
      Step kept = remaining.step();
      for (Transfer transfer : step.transfers) {
        int receiver = transfer.kind() == Kind.SEND ? transfer.peer() : self;
        BlockSet needed = transfer.blocks().without(held.getOrDefault(receiver, BlockSet.EMPTY));
        kept.add(new Transfer(transfer.kind(), transfer.peer(), transfer.lane(), needed));
      }
    }
    return remaining;
  }

  /** Appends a step in which one rank sends blocks to another, and the rest do nothing. */
  public Steps hop(int self, int from, int to, BlockSet blocks) {
    Step step = step();
    if (self == from) {
      step.send(to, blocks);
    } else if (self == to) {
      step.receive(from, blocks);
    }
    return this;
  }

  public int count() {
    return steps.size();
  }

  public List<Step> list() {
    return Collections.unmodifiableList(steps);
  }

  /**
   * Transfers that may all run at once. {@link Lowering.FoldOrder} orders the reductions into one
   * block.
   */
  public static final class Step {
    private final List<Transfer> transfers = new ArrayList<>(2);

    private Step() {}

    public Step send(int peer, BlockSet blocks) {
      return add(new Transfer(Kind.SEND, peer, 0, blocks));
    }

    public Step receive(int peer, BlockSet blocks) {
      return add(new Transfer(Kind.RECEIVE, peer, 0, blocks));
    }

    public Step receiveReduce(int peer, BlockSet blocks) {
      return add(new Transfer(Kind.RECEIVE_REDUCE, peer, 0, blocks));
    }

    public Step add(Transfer transfer) {
      if (transfer.blocks().size() > 0) {
        transfers.add(transfer);
      }
      return this;
    }

    public List<Transfer> transfers() {
      return Collections.unmodifiableList(transfers);
    }
  }
}

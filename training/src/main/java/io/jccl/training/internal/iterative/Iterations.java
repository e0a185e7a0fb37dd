package io.jccl.training.internal.iterative;

import io.jccl.Communicator;
import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.checkpoint.BroadcastStore;
import io.jccl.training.internal.checkpoint.CheckpointLocation.Address;
import io.jccl.training.internal.checkpoint.CheckpointTimer;
import io.jccl.training.internal.checkpoint.CheckpointTimer.Goal;
import io.jccl.training.internal.checkpoint.FitAttempts.Attempt;
import io.jccl.training.internal.checkpoint.FitAttempts.Started;
import io.jccl.training.internal.checkpoint.Handover;
import io.jccl.training.internal.checkpoint.Iterate;
import io.jccl.training.internal.checkpoint.RemoteStore;
import io.jccl.training.internal.checkpoint.Saving;
import io.jccl.training.internal.checkpoint.StoreServer.Store;
import io.jccl.training.internal.loop.FitEnvironment;
import io.jccl.training.internal.state.StateStore;
import io.jccl.training.internal.state.StateStore.Content;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * What a rank of an {@link IterativeJob} does between iterations: it reports progress, saves a
 * checkpoint when one is due, and notices a cancellation or a {@link Handover}. Every rank must
 * make each call, unless the instance is {@link #onRankZeroAlone}.
 */
public final class Iterations {
  /** A report waits for the driver, so fast iterations report only this often. */
  private static final long REPORT_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** What the driver tells the ranks of one run. */
  record Plan(
      FitEnvironment environment,
      int maxIterations,
      int checkpointInterval,
      String fit,
      Address location,
      Attempt attempt)
      implements Serializable {}

  private final RankContext context;
  private final Plan plan;
  private final boolean isAlone;
  private final Communicator communicator;
  private final StateStore onDriver;
  private boolean hasStarted;
  private CheckpointTimer timer = new CheckpointTimer(Goal.CHECKPOINTS, System::nanoTime, 0);
  private long reportedAtNanos = System.nanoTime() - REPORT_INTERVAL_NANOS;

  Iterations(RankContext context, Plan plan, boolean isAlone) {
    this.context = context;
    this.plan = plan;
    this.isAlone = isAlone;
    communicator = context.communicator();
    onDriver = new RemoteStore(Store.CHECKPOINTS, context::ask);
  }

  /** Returns an instance that makes no collective call, for an optimizer that only rank 0 runs. */
  public Iterations onRankZeroAlone() {
    return new Iterations(context, plan, true);
  }

  public Communicator communicator() {
    return communicator;
  }

  public int maxIterations() {
    return plan.maxIterations;
  }

  /**
   * Opens the last checkpoint, if there is one. The iterations begin after this call.
   *
   * @param stateBytes about how large a checkpoint is, which decides when the first is due
   * @param ownState gets the state in a checkpoint of this fit
   * @return where an earlier fit stood, if the checkpoint is that one's
   */
  public Optional<Iterate> resume(long stateBytes, BroadcastStore.Reader ownState)
      throws IOException {
    List<Iterate> earlier = new ArrayList<>();
    BroadcastStore.Reader reader =
        in -> {
          Iterate.Head head = Iterate.readHead(in, plan.location.name());
          if (head.fit().equals(plan.fit)) {
            ownState.readFrom(in);
          } else {
            earlier.add(head.iterate());
          }
        };
    boolean mayExist = plan.attempt.number() > 0 || plan.location.permanent();
    if (mayExist && isAlone) {
      try (InputStream last = onDriver.openLatest().orElse(null)) {
        if (last != null) {
          reader.readFrom(last);
        }
      }
    } else if (mayExist) {
      ofAllRanks().read(reader);
    }
    timer = new CheckpointTimer(Goal.CHECKPOINTS, System::nanoTime, stateBytes);
    return earlier.stream().findFirst();
  }

  /** Throws unless an earlier fit's checkpoint suits this one, which would overwrite it. */
  public void requireSameFit(boolean isSame) {
    if (!isSame) {
      throw new IllegalArgumentException(
          "The checkpoint in %s is from a fit with other rows or Params. Use a new checkpoint folder."
              .formatted(plan.location.name()));
    }
  }

  private BroadcastStore ofAllRanks() {
    return new BroadcastStore(communicator.rank() == 0 ? onDriver : null, communicator);
  }

  /**
   * Ends an iteration.
   *
   * @param iterate gives what a later fit can go on from, if a checkpoint is due
   * @param state then writes what this fit can go on from. Both run on every rank that calls this
   * @throws Handover on every rank that calls this, if other ranks are to take over the fit
   */
  public void finish(
      int iteration, double loss, boolean isLast, Supplier<Iterate> iterate, Content state)
      throws IOException {
    plan.environment.throwIfCancelled();
    if (!hasStarted && communicator.rank() == 0) {
      context.post(new Started(communicator.size(), iteration));
    }
    hasStarted = true;
    long now = System.nanoTime();
    if (communicator.rank() == 0 && (isLast || now - reportedAtNanos >= REPORT_INTERVAL_NANOS)) {
      reportedAtNanos = now;
      context.post(
          new IterationProgress(iteration, plan.maxIterations, loss, plan.attempt.restarts()));
    }
    Saving due = isLast ? Saving.NOTHING : dueAfter(iteration);
    if (due == Saving.NOTHING) {
      return;
    }
    Content checkpoint = out -> iterate.get().write(plan.fit, state, out);
    if (isAlone) {
      onDriver.add(checkpoint);
    } else {
      ofAllRanks().add(checkpoint);
    }
    timer.transferred(System.nanoTime() - now);
    if (due == Saving.HANDOVER) {
      throw new Handover();
    }
  }

  /** Returns what is to be saved after this iteration, which rank 0 decides for all ranks. */
  private Saving dueAfter(int iteration) {
    Saving due = Saving.NOTHING;
    if (communicator.rank() == 0 && context.reasonToHandOver().isPresent()) {
      due = Saving.HANDOVER;
    } else if (communicator.rank() == 0 && isCheckpointDue(iteration)) {
      due = Saving.CHECKPOINT;
    }
    return isAlone ? due : due.ofRankZero(communicator);
  }

  private boolean isCheckpointDue(int iteration) {
    return plan.checkpointInterval > 0
        ? iteration > 0 && iteration % plan.checkpointInterval == 0
        : timer.isDue();
  }

  /** Has the driver log rank 0's warning. This makes no collective call. */
  public void warn(String warning) {
    if (communicator.rank() == 0) {
      context.post(warning);
    }
  }
}

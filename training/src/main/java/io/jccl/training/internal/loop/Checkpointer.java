package io.jccl.training.internal.loop;

import static java.util.Objects.requireNonNullElseGet;

import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.checkpoint.CheckpointFormat;
import io.jccl.training.internal.checkpoint.CheckpointManifest;
import io.jccl.training.internal.checkpoint.CheckpointTimer;
import io.jccl.training.internal.checkpoint.CheckpointTimer.Goal;
import io.jccl.training.internal.checkpoint.FitHistory;
import io.jccl.training.internal.checkpoint.FitIdentity;
import io.jccl.training.internal.checkpoint.Handover;
import io.jccl.training.internal.checkpoint.Saving;
import io.jccl.training.internal.checkpoint.StoreServer.Store;
import io.jccl.training.internal.snapshot.SnapshotWriter;
import io.jccl.training.internal.state.StateStore.Content;
import io.jccl.training.internal.step.DistributedState;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when the ranks' training state is saved, saves it in snapshots and checkpoints, and sends
 * it to the driver at the end. Every rank has an instance, and must call each method unless that
 * method says otherwise.
 */
final class Checkpointer implements Closeable {
  private final RankTraining fit;
  private final FitIdentity identity;

  /** This counts the steps between checkpoints. It is 0 if the timer decides. */
  private final int checkpointInterval;

  private final DistributedState state;
  private final RankContext context;
  private final FitStores stores;
  private final @Nullable SnapshotWriter snapshots;
  private final CheckpointTimer checkpointTimer;
  private final CheckpointTimer snapshotTimer;
  private long savingSinceNanos;

  Checkpointer(RankTraining fit, FitIdentity identity, DistributedState state, RankContext context)
      throws IOException {
    this.fit = fit;
    this.identity = identity;
    checkpointInterval = fit.plan().checkpointInterval();
    this.state = state;
    this.context = context;
    snapshots =
        SnapshotWriter.open(state, context, fit.environment(), fit.attempt().number()).orElse(null);
    stores = new FitStores(fit.checkpoints(), fit.environment(), context);
    checkpointTimer =
        new CheckpointTimer(
            Goal.CHECKPOINTS,
            System::nanoTime,
            state.weights().bytes() + state.optimizer().bytes());
    snapshotTimer =
        new CheckpointTimer(
            Goal.SNAPSHOTS, System::nanoTime, snapshots == null ? 0 : snapshots.bytesPerRank());
  }

  /** Fills the state, as {@link Recovery#run} does. */
  FitHistory restore() throws IOException {
    long start = System.nanoTime();
    FitHistory history = new Recovery(fit, identity, state, stores).run(context);
    checkpointTimer.transferred(System.nanoTime() - start);
    snapshotTimer.reset();
    return history;
  }

  /**
   * Returns what this rank asks to save after the step with this number. Only rank 0 ever asks for
   * anything, and this makes no collective call.
   */
  Saving dueAfter(long stepNumber) {
    return choose(() -> stepNumber % checkpointInterval == 0);
  }

  /**
   * Returns what all ranks are to save after the epoch that has just ended. A folder that the user
   * has named gets a checkpoint after every epoch, even the last.
   */
  Saving dueAfterEpoch(boolean isLast) {
    boolean isPermanent = fit.checkpoints().permanent();
    Saving due = isLast ? Saving.NOTHING : choose(() -> true).ofRankZero(context.communicator());
    return isPermanent && due != Saving.HANDOVER ? Saving.CHECKPOINT : due;
  }

  /**
   * Returns what is due on rank 0, and nothing on the other ranks. {@code isIntervalOver} is asked
   * only if the user has set the steps between checkpoints.
   */
  private Saving choose(BooleanSupplier isIntervalOver) {
    if (context.communicator().rank() != 0) {
      return Saving.NOTHING;
    }
    boolean isSnapshotDue = snapshots != null && snapshotTimer.isDue();
    if (context.reasonToHandOver().isPresent()) {
      return Saving.HANDOVER;
    }
    if (checkpointInterval > 0 ? isIntervalOver.getAsBoolean() : checkpointTimer.isDue()) {
      return Saving.CHECKPOINT;
    }
    return isSnapshotDue ? Saving.SNAPSHOT : Saving.NOTHING;
  }

  /** Counts the time from now on toward the cost of the next save. It makes no collective call. */
  void startTiming() {
    savingSinceNanos = System.nanoTime();
  }

  /**
   * Saves what is due. A handover saves a snapshot, from which the next ranks start soonest, and a
   * checkpoint too, since several hosts may be leaving at once.
   */
  void save(Saving due, FitHistory history) throws IOException {
    if (due == Saving.SNAPSHOT || due == Saving.HANDOVER) {
      takeSnapshot(history, /* isOfBestEpoch= */ false);
    }
    if (due == Saving.CHECKPOINT || due == Saving.HANDOVER) {
      String manifest = manifestOf(history);
      stores
          .checkpoints()
          .add(
              out ->
                  CheckpointFormat.write(
                      manifest, state.model(), stores.openBest(), state.residuals(), out));
      checkpointTimer.transferred(System.nanoTime() - savingSinceNanos);
      snapshotTimer.reset();
    }
  }

  /** Ends this rank's work if the state was saved for a handover. */
  void leaveIf(Saving saved) {
    if (saved == Saving.HANDOVER) {
      throw new Handover();
    }
  }

  private void takeSnapshot(FitHistory history, boolean isOfBestEpoch) throws IOException {
    if (snapshots != null) {
      snapshots.take(manifestOf(history), history.bestEpoch, isOfBestEpoch);
      snapshotTimer.transferred(System.nanoTime() - savingSinceNanos);
    }
  }

  private String manifestOf(FitHistory history) throws IOException {
    return new CheckpointManifest(identity, history).toJson();
  }

  /** Keeps the present state as that of the best epoch. */
  void keepAsBest(FitHistory history) throws IOException {
    stores.keepAsBest(presentState());
    startTiming();
    takeSnapshot(history, /* isOfBestEpoch= */ true);
  }

  /** Gives the driver the trained state: the best epoch's, or else the present one. */
  void sendResult(boolean ofBestEpoch) throws IOException {
    Content bestState =
        out ->
            requireNonNullElseGet(stores.openBest(), InputStream::nullInputStream).transferTo(out);
    stores.onDriver(Store.RESULT).add(ofBestEpoch ? bestState : presentState());
    if (snapshots != null) {
      // No rank may drop its snapshots before rank 0 has given the driver the whole result.
      context.communicator().barrier();
      snapshots.discard();
    }
  }

  private Content presentState() {
    return out -> CheckpointFormat.writeState(state.model(), out);
  }

  /** Frees the best epoch's state. It makes no collective call. */
  @Override
  public void close() throws IOException {
    stores.close();
  }
}

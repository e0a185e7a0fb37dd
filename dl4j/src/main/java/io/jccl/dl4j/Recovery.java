package io.jccl.dl4j;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.dl4j.internal.checkpoint.BroadcastStore;
import io.jccl.dl4j.internal.checkpoint.CheckpointFolder;
import io.jccl.dl4j.internal.checkpoint.CheckpointFormat;
import io.jccl.dl4j.internal.checkpoint.CheckpointPlace.Address;
import io.jccl.dl4j.internal.checkpoint.CheckpointTimer;
import io.jccl.dl4j.internal.checkpoint.Origin;
import io.jccl.dl4j.internal.checkpoint.RemoteStore;
import io.jccl.dl4j.internal.checkpoint.ScratchStore;
import io.jccl.dl4j.internal.checkpoint.StateStore;
import io.jccl.dl4j.internal.checkpoint.StateStore.Content;
import io.jccl.dl4j.internal.checkpoint.StoreServer.Store;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.sync.Step;
import io.jccl.spark.internal.executor.TaskRank;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import org.apache.hadoop.fs.Path;

/**
 * Moves the ranks' training state in at the start, into checkpoints, and out at the end. Every rank
 * has one, and every method is collective unless it says otherwise. Only rank 0 touches a store.
 */
final class Recovery implements Closeable {
  /** Tells the driver that the ranks go on from a checkpoint. */
  record Resumed(String place, long steps, int epochs) implements Serializable {}

  private final Address place;
  private final Origin origin;
  private final int checkpointSteps;
  private final Step step;
  private final Communicator communicator;
  private final BroadcastStore checkpoints;
  private final ScratchStore best = new ScratchStore();
  private final CheckpointTimer timer;
  private History restored = new History();

  /**
   * The constructor is not collective.
   *
   * @param checkpointSteps 0 to leave the interval to the timer
   */
  Recovery(Address place, Origin origin, int checkpointSteps, Step step, Communicator communicator)
      throws IOException {
    this.place = place;
    this.origin = origin;
    this.checkpointSteps = checkpointSteps;
    this.step = step;
    this.communicator = communicator;
    NetworkState state = step.state();
    timer =
        new CheckpointTimer(System::nanoTime, state.weights().bytes() + state.updater().bytes());
    checkpoints =
        place.hadoop() != null && communicator.rank() == 0
            ? onRankZero(
                new CheckpointFolder(
                    new Path(place.name()), place.hadoop().value(), this::tellDriver))
            : onDriver(Store.CHECKPOINTS);
  }

  private BroadcastStore onRankZero(StateStore store) {
    return new BroadcastStore(communicator.rank() == 0 ? store : null, communicator);
  }

  private BroadcastStore onDriver(Store store) {
    return onRankZero(new RemoteStore(store, TaskRank.current()::askDriver));
  }

  /**
   * Fills the replicas from the last good checkpoint, or else with the network that the fit got.
   *
   * @throws IllegalArgumentException if the last good checkpoint is not of this fit
   */
  History restore() throws IOException {
    long start = System.nanoTime();
    if (checkpoints.read(this::resume)) {
      tellDriver(new Resumed(place.name(), restored.steps, restored.epochs.size()));
    } else {
      start = System.nanoTime();
      onDriver(Store.START).read(in -> CheckpointFormat.readState(in, step.state()));
    }
    timer.transferred(System.nanoTime() - start);
    return restored;
  }

  private void resume(InputStream file) throws IOException {
    CheckpointFormat.Reader parts = CheckpointFormat.open(file, place.name());
    restored = Manifest.parse(parts.manifest()).resume(origin, place.name(), this::tellDriver);
    parts.latest(step.state());
    if (parts.hasBest()) {
      onRankZero(best).add(parts::best);
    }
    parts.residuals(step.residuals());
  }

  /**
   * Whether this rank asks for a checkpoint after the step with this number. The question is not
   * collective, and only rank 0 ever asks.
   */
  boolean isDueAfter(long stepNumber) {
    return communicator.rank() == 0
        && (checkpointSteps > 0 ? stepNumber % checkpointSteps == 0 : timer.isDue());
  }

  /** Whether a checkpoint follows the epoch that has just ended. */
  boolean isDueAfterEpoch(boolean isLast) {
    if (place.permanent() || isLast) {
      return place.permanent();
    }
    if (checkpointSteps > 0) {
      return true;
    }
    int[] due = {communicator.rank() == 0 && timer.isDue() ? 1 : 0};
    communicator.broadcast(Buffer.of(due), 0);
    return due[0] == 1;
  }

  void save(History history) throws IOException {
    long start = System.nanoTime();
    String manifest = new Manifest(origin, history).toJson();
    checkpoints.add(
        out ->
            CheckpointFormat.write(
                manifest, step.state(), best.openLatest().orElse(null), step.residuals(), out));
    timer.transferred(System.nanoTime() - start);
  }

  /** Keeps the present state as that of the best epoch. */
  void keepAsBest() throws IOException {
    onRankZero(best).add(presentState());
  }

  /** Gives the driver the trained state: the best epoch's, or else the present one. */
  void sendResult(boolean ofBestEpoch) throws IOException {
    Content bestState =
        out -> best.openLatest().orElseGet(InputStream::nullInputStream).transferTo(out);
    onDriver(Store.RESULT).add(ofBestEpoch ? bestState : presentState());
  }

  private Content presentState() {
    return out -> CheckpointFormat.writeState(step.state(), out);
  }

  private void tellDriver(Serializable message) {
    if (communicator.rank() == 0) {
      TaskRank.current().tellDriver(message);
    }
  }

  /** Closing is not collective. */
  @Override
  public void close() throws IOException {
    best.close();
  }
}

package io.jccl.dl4j;

import io.jccl.dl4j.internal.checkpoint.Checkpoint;
import io.jccl.dl4j.internal.checkpoint.Checkpoint.Residual;
import io.jccl.dl4j.internal.checkpoint.CheckpointFolder;
import io.jccl.dl4j.internal.checkpoint.Origin;
import io.jccl.dl4j.internal.data.Hashes;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.data.Shard.Totals;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.NetworkState;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** On rank 0: saves a fit's checkpoints, and decides whether and where it goes on from one. */
final class Recovery {
  private static final long INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final ObjectMapper JSON = new ObjectMapper();

  record Manifest(Origin origin, History history) {}

  record Resumption(History history, Checkpoint checkpoint) {}

  private final CheckpointFolder folder;
  private final TrainingPlan plan;
  private final Origin origin;
  private long savedAt = System.nanoTime();

  /** The network must be as the fit began with it. */
  Recovery(
      CheckpointFolder folder,
      String fit,
      TrainingPlan plan,
      Network network,
      Shard training,
      @Nullable Shard validation)
      throws IOException {
    this.folder = folder;
    this.plan = plan;
    Totals rows = training.totals();
    origin =
        new Origin(
            fit,
            JSON.readTree(network.configuration()),
            network.model().params().castTo(DataType.DOUBLE).norm2Number().doubleValue(),
            rows.rows(),
            Hashes.of(rows.hash(), validation == null ? 0 : validation.totals().hash()),
            Hashes.of(
                rows.orderHash(), plan.seed(), plan.shuffle() ? 1 : 0, plan.rowsPerRankAndStep()));
  }

  /**
   * Empty if the folder has no good checkpoint.
   *
   * @throws IllegalArgumentException if the last good one is not of this fit
   */
  Optional<Resumption> resume(Consumer<String> warnings) throws IOException {
    Checkpoint checkpoint = folder.latest(warnings).orElse(null);
    if (checkpoint == null) {
      return Optional.empty();
    }
    Manifest saved = JSON.readValue(checkpoint.manifest(), Manifest.class);
    History history = saved.history();
    Optional<String> objection = origin.objectionTo(saved.origin());
    int epochsBegun = history.epochs.size() + Integer.signum(history.stepsOfEpoch);
    if (objection.isEmpty() && epochsBegun > plan.epochs()) {
      objection =
          Optional.of(
              "epoch %d, and this fit ends with epoch %d".formatted(epochsBegun, plan.epochs()));
    }
    if (objection.isPresent()) {
      throw new IllegalArgumentException(
          "The checkpoint in %s is from %s. Match it, empty the folder or name another."
              .formatted(folder, objection.get()));
    }
    if (history.stepsOfEpoch > 0 && origin.orderHash() != saved.origin().orderHash()) {
      warnings.accept(
          ("Epoch %d begins again, from the checkpoint's weights: the ranks, batch size, seed or"
                  + " rows have changed, so its position in the data no longer holds")
              .formatted(epochsBegun));
      history.beginEpoch();
    }
    return Optional.of(new Resumption(history, checkpoint));
  }

  /** Whether a checkpoint should follow the step with this number, within an epoch. */
  boolean isDueAfter(long step) {
    return plan.checkpointSteps() > 0
        ? step % plan.checkpointSteps() == 0
        : System.nanoTime() - savedAt > INTERVAL_NANOS;
  }

  void save(
      History history, NetworkState latest, @Nullable NetworkState best, List<Residual> residuals)
      throws IOException {
    String manifest = JSON.writeValueAsString(new Manifest(origin, history));
    folder.add(new Checkpoint(manifest, latest, best, residuals));
    savedAt = System.nanoTime();
  }
}

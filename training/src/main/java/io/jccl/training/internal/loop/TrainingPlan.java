package io.jccl.training.internal.loop;

import static java.util.Objects.requireNonNullElse;

import io.jccl.ElementType;
import io.jccl.training.internal.checkpoint.FitSettings;
import io.jccl.training.internal.step.GradientExchange;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings of one fit.
 *
 * @param areRanksSet whether the user has chosen the number of ranks or its upper bound, and not
 *     the cluster
 * @param patience 0 for no early stopping
 * @param checkpointInterval the steps between checkpoints, or 0 to space them by time
 * @param memoryBudgetBytes the bytes of rows that a rank keeps on the heap, or null for the default
 */
public record TrainingPlan(
    boolean areRanksSet,
    int epochs,
    int batchSize,
    int batchesPerStep,
    boolean shuffle,
    long seed,
    int patience,
    double minImprovement,
    int maxSkippedSteps,
    int checkpointInterval,
    int maxRestarts,
    List<Integer> inputShape,
    @Nullable Long memoryBudgetBytes,
    BatchNormChoice batchNorm,
    GradientExchange exchange)
    implements Serializable {

  public long rowsPerRankAndStep() {
    return (long) batchSize * batchesPerStep;
  }

  FitSettings settingsOn(int ranks) {
    return new FitSettings(
        epochs,
        ranks,
        batchSize,
        batchesPerStep,
        shuffle,
        seed,
        patience,
        minImprovement,
        requireNonNullElse(exchange.compression(), ElementType.FLOAT32).toString(),
        inputShape,
        batchNorm.syncs());
  }

  /** Returns the settings by the names of the trainer's setters, for the report. */
  Map<String, String> describeOn(int ranks) {
    FitSettings fit = settingsOn(ranks);
    Map<String, String> settings = new LinkedHashMap<>();
    settings.put("seed", Long.toString(fit.seed()));
    settings.put("ranks", Integer.toString(fit.ranks()));
    settings.put("epochs", Integer.toString(fit.epochs()));
    settings.put("batchSize", Integer.toString(fit.batchSize()));
    settings.put("accumulate", Integer.toString(fit.batchesPerStep()));
    settings.put("shuffle", Boolean.toString(fit.shuffle()));
    settings.put(
        "earlyStopping",
        fit.patience() == 0 ? "off" : fit.patience() + ", " + fit.minImprovement());
    settings.put("shardUpdater", Boolean.toString(exchange.sharded()));
    settings.put("compression", fit.compression());
    if (fit.syncBatchNorm() != null) {
      settings.put("syncBatchNorm", fit.syncBatchNorm().toString());
    }
    if (!exchange.sparseTables().isEmpty()) {
      settings.put("sparseEmbeddings", "true");
    }
    return settings;
  }
}

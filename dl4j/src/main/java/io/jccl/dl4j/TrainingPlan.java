package io.jccl.dl4j;

import static java.util.Objects.requireNonNullElse;

import io.jccl.ElementType;
import io.jccl.dl4j.internal.checkpoint.FitSettings;
import io.jccl.dl4j.internal.sync.Exchange;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the setters of a {@link Dl4jTrainer} ask of the ranks.
 *
 * @param patience 0 for no early stopping
 * @param checkpointSteps 0 to space checkpoints by time
 */
record TrainingPlan(
    int epochs,
    int batchSize,
    int batchesPerStep,
    boolean shuffle,
    long seed,
    int patience,
    double minImprovement,
    int mostSkippedSteps,
    int checkpointSteps,
    List<Integer> inputShape,
    @Nullable Long memoryBudget,
    Exchange exchange)
    implements Serializable {

  long rowsPerRankAndStep() {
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
        inputShape);
  }
}

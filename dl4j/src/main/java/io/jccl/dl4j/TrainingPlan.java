package io.jccl.dl4j;

import io.jccl.dl4j.internal.sync.Exchange;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What the setters of a {@link Dl4jTrainer} ask of the ranks.
 *
 * @param patience 0 for no early stopping
 * @param checkpointSteps 0 for a checkpoint every minute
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
    @Nullable Long memoryBudget,
    Exchange exchange)
    implements Serializable {

  long rowsPerRankAndStep() {
    return (long) batchSize * batchesPerStep;
  }
}

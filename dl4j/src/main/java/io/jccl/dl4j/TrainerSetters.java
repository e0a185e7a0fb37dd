package io.jccl.dl4j;

import io.jccl.ElementType;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * The signatures of {@link Dl4jTrainer}'s setters that programs compiled against 0.1.0 link to. The
 * trainer inherits these setters from a generic class, where they erase to another return type.
 * Since it also implements this interface, the compiler gives it a bridge method for each.
 */
interface TrainerSetters {
  Dl4jTrainer features(String... columns);

  Dl4jTrainer label(String column);

  Dl4jTrainer weight(String column);

  Dl4jTrainer inputShape(int... sizes);

  Dl4jTrainer validation(Dataset<Row> rows);

  Dl4jTrainer ranks(int count);

  Dl4jTrainer epochs(int count);

  Dl4jTrainer batchSize(int rowsPerRank);

  Dl4jTrainer accumulate(int batches);

  Dl4jTrainer shuffle(boolean on);

  Dl4jTrainer seed(long value);

  Dl4jTrainer earlyStopping(int patience, double minImprovement);

  Dl4jTrainer skipNonFiniteSteps(int most);

  Dl4jTrainer checkpoints(String folder);

  Dl4jTrainer checkpointEvery(int steps);

  Dl4jTrainer maxRestarts(int count);

  Dl4jTrainer memoryBudget(long bytesPerRank);

  Dl4jTrainer overlap(boolean on);

  Dl4jTrainer shardUpdater(boolean on);

  Dl4jTrainer compression(ElementType type);

  Dl4jTrainer option(String name, String value);

  Dl4jTrainer showProgress(boolean on);
}

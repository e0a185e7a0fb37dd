package io.jccl.demo;

import io.jccl.examples.Results;
import io.jccl.ml.NetworkClassificationModel;
import io.jccl.ml.TrainingEstimator;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;
import org.apache.spark.ml.Estimator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The Spark job that {@code jccl demo --data} submits: it trains a small classifier on a user's
 * table. Its arguments are the data file, the report to write, the name of the label's column, and
 * the name of a class like {@link Dl4jDenseClassifier}. That class is found by its name, so that
 * this module builds without PyTorch's jars.
 */
public final class TableDemo {
  private static final int BAD_INPUT = 2;
  private static final int RANKS = 2;
  private static final List<String> OUR_COLUMNS =
      List.of("features", "heldOut", "rawPrediction", "probability", "prediction");

  private TableDemo() {}

  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    try (SparkSession spark = SparkSession.builder().appName("table").getOrCreate()) {
      TrainingRows table =
          TrainingRows.read(
              spark, Path.of(args[0]), args[2], note -> System.err.println("note: " + note));
      // The report shows the name of the label's column, so the column takes the user's name unless
      // one of ours has that name.
      String label = OUR_COLUMNS.stream().anyMatch(args[2]::equalsIgnoreCase) ? "label" : args[2];
      Dataset<Row> rows = table.rows().withColumnRenamed("label", label).cache();
      TrainingEstimator<?> classifier =
          classifiersOf(args[3]).apply(table.inputs().size(), table.classes().size());
      configure(classifier, label, rows.where("not heldOut").count());
      var model = (NetworkClassificationModel<?>) ((Estimator<?>) classifier).fit(rows);
      Results.print(model, rows.where("heldOut"), Path.of(args[1]));
    } catch (BadTableException e) {
      System.err.println("jccl: " + e.getMessage());
      System.exit(BAD_INPUT);
    }
  }

  @SuppressWarnings("unchecked") // The command names only classes of this type.
  private static BiFunction<Integer, Integer, TrainingEstimator<?>> classifiersOf(String name)
      throws ReflectiveOperationException {
    return (BiFunction<Integer, Integer, TrainingEstimator<?>>)
        Class.forName(name).asSubclass(BiFunction.class).getConstructor().newInstance();
  }

  /** Small tables get many epochs, and large ones large batches: about a thousand steps or more. */
  private static void configure(TrainingEstimator<?> classifier, String label, long trainingRows) {
    long rowsPerRank = trainingRows / RANKS;
    long batchSize = Math.max(16, Math.min(256, rowsPerRank / 200));
    long epochs = Math.max(5, Math.min(50, 1000 * batchSize / rowsPerRank));
    classifier
        .setValidationIndicatorCol("heldOut")
        .setRanks(RANKS)
        .setBatchSize((int) batchSize)
        .setEpochs((int) epochs)
        .set("labelCol", label);
  }
}

package io.jccl.demo;

import io.jccl.dl4j.Dl4jClassificationModel;
import io.jccl.dl4j.Dl4jClassifier;
import io.jccl.examples.Results;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;

/**
 * The Spark job that {@code jccl demo --data} submits: it trains a small classifier on a user's
 * table. Its arguments are the data file, the report to write, and the name of the label's column.
 */
public final class TableDemo {
  private static final int BAD_INPUT = 2;
  private static final int RANKS = 2;
  private static final List<String> OUR_COLUMNS =
      List.of("features", "heldOut", "rawPrediction", "probability", "prediction");

  private TableDemo() {}

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("table").getOrCreate()) {
      TrainingRows table =
          TrainingRows.read(
              spark, Path.of(args[0]), args[2], note -> System.err.println("note: " + note));
      // The report shows the name of the label's column, so the column takes the user's name unless
      // one of ours has that name.
      String label = OUR_COLUMNS.stream().anyMatch(args[2]::equalsIgnoreCase) ? "label" : args[2];
      Dataset<Row> rows = table.rows().withColumnRenamed("label", label).cache();
      Dl4jClassificationModel model =
          classifierFor(table, rows.where("not heldOut").count()).setLabelCol(label).fit(rows);
      Results.print(model, rows.where("heldOut"), Path.of(args[1]));
    } catch (BadTableException e) {
      System.err.println("jccl: " + e.getMessage());
      System.exit(BAD_INPUT);
    }
  }

  /** Small tables get many epochs, and large ones large batches: about a thousand steps or more. */
  private static Dl4jClassifier classifierFor(TrainingRows table, long trainingRows) {
    long rowsPerRank = trainingRows / RANKS;
    long batchSize = Math.max(16, Math.min(256, rowsPerRank / 200));
    long epochs = Math.max(5, Math.min(50, 1000 * batchSize / rowsPerRank));
    return new Dl4jClassifier()
        .setNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .updater(new Adam(0.005))
                .l2(1e-4)
                .list(
                    new DenseLayer.Builder().nOut(64).activation(Activation.RELU).build(),
                    new OutputLayer.Builder().nOut(table.classes().size()).build())
                .setInputType(InputType.feedForward(table.inputs().size()))
                .build())
        .setValidationIndicatorCol("heldOut")
        .setRanks(RANKS)
        .setBatchSize((int) batchSize)
        .setEpochs((int) epochs);
  }
}

package io.jccl.examples;

import io.jccl.ml.NetworkClassificationModel;
import io.jccl.training.TrainingReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Ends an example that trains a classifier: it writes the training report, and prints the accuracy
 * on the rows that were held out of training.
 */
public final class Results {
  private Results() {}

  public static void print(NetworkClassificationModel<?> model, Dataset<Row> heldOut, Path report)
      throws IOException {
    TrainingReport summary = model.summary();
    Files.writeString(report, summary.toHtml());
    Row score =
        model
            .transform(heldOut)
            .withColumnRenamed(model.getLabelCol(), "label")
            .selectExpr("avg(int(prediction = label))", "count(*)")
            .first();
    System.out.printf(
        "trained on %d rows; %s%n", summary.epochs().get(0).rows(), summary.connection());
    // A fit compares its replicas after every epoch, and fails if any differs.
    System.out.printf(
        Locale.ROOT,
        "accuracy %.3f on %d held-out rows; %d replicas identical%n",
        score.getDouble(0),
        score.getLong(1),
        summary.ranks().size());
  }
}

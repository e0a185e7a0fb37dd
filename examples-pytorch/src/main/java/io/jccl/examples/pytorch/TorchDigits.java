package io.jccl.examples.pytorch;

import io.jccl.djl.TorchClassificationModel;
import io.jccl.examples.Digits;
import io.jccl.examples.Results;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Does what {@link Digits} does, with the same arguments, on libtorch. */
public final class TorchDigits {
  private TorchDigits() {}

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("digits").getOrCreate()) {
      Dataset<Row> digits = Digits.read(spark, args[0]);
      TorchClassificationModel model =
          new DenseClassifier()
              .apply(64, 10)
              .setValidationIndicatorCol("heldOut")
              .setRanks(2)
              .setEpochs(20)
              .fit(digits);
      Results.print(model, digits.where("heldOut"), Path.of(args[1]));
    }
  }
}

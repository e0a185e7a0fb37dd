package io.jccl.examples;

import io.jccl.dl4j.Dl4jClassificationModel;
import io.jccl.dl4j.Dl4jClassifier;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;

/**
 * Trains a classifier of handwritten digits on two ranks. Its arguments are the path of {@code
 * digits.csv.gz} and the HTML report to write. A line of that file holds 64 pixels from 0 to 16,
 * and then the digit.
 */
public final class Digits {
  private Digits() {}

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("digits").getOrCreate()) {
      Dataset<Row> digits = read(spark, args[0]);

      MultiLayerConfiguration network =
          new NeuralNetConfiguration.Builder()
              .seed(1)
              .updater(new Adam(0.01))
              .list(
                  new DenseLayer.Builder().nIn(64).nOut(64).activation(Activation.RELU).build(),
                  new OutputLayer.Builder().nIn(64).nOut(10).build())
              .build();

      Dl4jClassificationModel model =
          new Dl4jClassifier()
              .setNetwork(network)
              .setValidationIndicatorCol("heldOut")
              .setRanks(2)
              .setEpochs(20)
              .fit(digits);

      Results.print(model, digits.where("heldOut"), Path.of(args[1]));
    }
  }

  /** Returns the columns {@code features} and {@code label}, and marks each fifth row heldOut. */
  public static Dataset<Row> read(SparkSession spark, String path) {
    return spark
        .read()
        .text(path)
        .selectExpr("cast(split(value, ',') as array<int>) as fields")
        .selectExpr(
            "transform(slice(fields, 1, 64), pixel -> pixel / 16) as features",
            "fields[64] as label",
            "monotonically_increasing_id() % 5 = 0 as heldOut");
  }
}

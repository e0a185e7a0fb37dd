package io.jccl.examples;

import io.jccl.dl4j.Dl4jTrainer;
import io.jccl.dl4j.Progress;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** Trains a classifier of handwritten digits on two ranks. Its argument is digits.csv.gz. */
public final class Digits {
  private Digits() {}

  public static void main(String[] args) {
    try (SparkSession spark = SparkSession.builder().appName("digits").getOrCreate()) {
      Dataset<Row> digits =
          spark
              .read()
              .text(args[0])
              .selectExpr("cast(split(value, ',') as array<int>) as fields")
              .selectExpr(
                  "transform(slice(fields, 1, 64), pixel -> pixel / 16) as features",
                  "fields[64] as label",
                  "monotonically_increasing_id() % 5 = 0 as heldOut");

      var network =
          new MultiLayerNetwork(
              new NeuralNetConfiguration.Builder()
                  .seed(1)
                  .updater(new Adam(0.01))
                  .list(
                      new DenseLayer.Builder().nIn(64).nOut(64).activation(Activation.RELU).build(),
                      new OutputLayer.Builder().nIn(64).nOut(10).build())
                  .build());

      List<Progress> reports = new ArrayList<>();
      new Dl4jTrainer()
          .ranks(2)
          .epochs(20)
          .batchSize(32)
          .onProgress(
              progress -> {
                System.err.println(progress);
                reports.add(progress);
              })
          .fit(network, digits.where("not heldOut"));

      List<Row> heldOut = digits.where("heldOut").collectAsList();
      long right = heldOut.stream().filter(row -> guess(network, row) == row.getInt(1)).count();
      Progress last = reports.get(reports.size() - 1);
      System.out.printf("trained on %d rows; %s%n", last.rows(), last.connection());
      System.out.printf(
          Locale.ROOT,
          "accuracy %.3f on %d held-out rows; %d replicas identical%n",
          (double) right / heldOut.size(),
          heldOut.size(),
          last.identicalReplicas());
    }
  }

  private static int guess(MultiLayerNetwork network, Row row) {
    return network.predict(Nd4j.create(row.<Double>getList(0)).reshape(1, -1))[0];
  }
}

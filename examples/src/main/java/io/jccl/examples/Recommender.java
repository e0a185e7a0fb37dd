package io.jccl.examples;

import io.jccl.dl4j.Dl4jClassificationModel;
import io.jccl.dl4j.Dl4jClassifier;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * Predicts a click from a user, an item and its price, with a table of embeddings for each kind of
 * id. Its argument is the HTML report to write. The rows are made up: each user has one of four
 * tastes, and clicks on the items of that taste and on any bargain.
 */
public final class Recommender {
  private static final int USERS = 400;
  private static final int ITEMS = 200;
  private static final int FACTORS = 8;

  private Recommender() {}

  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().appName("recommender").getOrCreate()) {
      Dataset<Row> views = views(spark);
      Results.print(fit(views), views.where("heldOut"), Path.of(args[0]));
    }
  }

  static Dl4jClassificationModel fit(Dataset<Row> views) {
    ComputationGraphConfiguration network =
        new NeuralNetConfiguration.Builder()
            .seed(1)
            .updater(new Adam(0.02))
            .activation(Activation.IDENTITY)
            .graphBuilder()
            .addInputs("user", "item", "price")
            .addLayer(
                "tastes", new EmbeddingLayer.Builder().nIn(USERS).nOut(FACTORS).build(), "user")
            .addLayer(
                "styles", new EmbeddingLayer.Builder().nIn(ITEMS).nOut(FACTORS).build(), "item")
            .addVertex(
                "match", new ElementWiseVertex(ElementWiseVertex.Op.Product), "tastes", "styles")
            .addLayer(
                "hidden",
                new DenseLayer.Builder()
                    .nIn(FACTORS + 1)
                    .nOut(16)
                    .activation(Activation.RELU)
                    .build(),
                "match",
                "price")
            .addLayer(
                "click",
                new OutputLayer.Builder(LossFunction.XENT)
                    .nIn(16)
                    .nOut(1)
                    .activation(Activation.SIGMOID)
                    .build(),
                "hidden")
            .setOutputs("click")
            .build();

    return new Dl4jClassifier()
        .setNetwork(network)
        .setFeaturesCols("user", "item", "price")
        .setLabelCol("clicked")
        .setValidationIndicatorCol("heldOut")
        .setRanks(2)
        .setBatchSize(128)
        .setEpochs(5)
        .fit(views);
  }

  static Dataset<Row> views(SparkSession spark) {
    return spark
        .range(30_000)
        .selectExpr(
            "pmod(hash(id, 1), %d) as user".formatted(USERS),
            "pmod(hash(id, 2), %d) as item".formatted(ITEMS),
            "pmod(hash(id, 3), 100) / 100 as price",
            "id % 5 = 0 as heldOut")
        .selectExpr("*", "int(user % 4 = item % 4 or price < 0.2) as clicked");
  }
}

package io.jccl.benchmarks;

import io.jccl.dl4j.Dl4jTrainer;
import io.jccl.dl4j.TrainingSummary;
import io.jccl.examples.FashionMnist;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.util.FeatureUtil;

/** What every contender trains: a 784-1024-1024-10 network with Adam, on Fashion-MNIST. */
final class Task {
  static final int RANKS = 2;
  static final int BATCH = 64;

  private Task() {}

  static MultiLayerNetwork network() {
    var network =
        new MultiLayerNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .weightInit(WeightInit.RELU)
                .activation(Activation.RELU)
                .updater(new Adam(3e-4))
                .list(
                    new DenseLayer.Builder().nIn(784).nOut(1024).build(),
                    new DenseLayer.Builder().nIn(1024).nOut(1024).build(),
                    new OutputLayer.Builder()
                        .nIn(1024)
                        .nOut(10)
                        .activation(Activation.SOFTMAX)
                        .build())
                .build());
    network.init();
    return network;
  }

  /** Opens no communicator. Spark counts the driver too. */
  static void awaitExecutors(JavaSparkContext spark) throws InterruptedException {
    while (spark.sc().statusTracker().getExecutorInfos().length <= RANKS) {
      Thread.sleep(100);
    }
  }

  static Dl4jTrainer trainer() {
    return new Dl4jTrainer().batchSize(BATCH).showProgress(false);
  }

  /** That of the last epoch, with its input and its check of the replicas. */
  static double stepMillis(TrainingSummary fit) {
    TrainingSummary.Epoch last = fit.epochs().get(fit.epochs().size() - 1);
    return 1000 * last.seconds() * RANKS * BATCH / last.rows();
  }

  static DataSet batchOf(List<byte[]> images) {
    int[] labels = images.stream().mapToInt(FashionMnist::labelOf).toArray();
    return new DataSet(
        Nd4j.create(images.stream().map(FashionMnist::featuresOf).toArray(float[][]::new)),
        FeatureUtil.toOutcomeMatrix(labels, 10));
  }

  static double accuracy(MultiLayerNetwork network, DataSet test) {
    var evaluation = new Evaluation();
    evaluation.eval(test.getLabels(), network.output(test.getFeatures()));
    return evaluation.accuracy();
  }
}

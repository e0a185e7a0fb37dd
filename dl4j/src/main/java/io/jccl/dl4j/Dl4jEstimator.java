package io.jccl.dl4j;

import io.jccl.dl4j.internal.ml.NetworkFile;
import io.jccl.dl4j.internal.network.Configurations;
import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.ml.TrainingEstimator;
import io.jccl.ml.internal.stage.StageFolder;
import io.jccl.ml.internal.stage.UnsavedParam;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.DefaultParamsWritable;
import org.apache.spark.ml.util.MLWriter;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.TrainingListener;

/**
 * The setters of both estimators. Each changes the estimator and returns it.
 *
 * @param <E> the estimator's own class
 */
public sealed interface Dl4jEstimator<E extends Dl4jEstimator<E>>
    extends Dl4jParams, TrainingEstimator<E>, DefaultParamsWritable
    permits Dl4jClassifier, Dl4jRegressor {

  /** Trains a new network of this configuration. */
  default E setNetwork(MultiLayerConfiguration configuration) {
    String json = configuration.toJson();
    if (!Configurations.lacksEmbeddings(json)) {
      return startAnew(json);
    }
    // The JSON leaves out pre-trained embeddings, so they are kept as a network's initial weights.
    MultiLayerConfiguration copy = configuration.clone();
    if (!Configurations.hasOwnSeed(json)) {
      copy.getConfs().forEach(layer -> layer.setSeed(Configurations.DEFAULT_SEED));
    }
    return setNetwork(new MultiLayerNetwork(copy));
  }

  /** Trains a new graph of this configuration. */
  default E setNetwork(ComputationGraphConfiguration configuration) {
    String json = configuration.toJson();
    if (!Configurations.lacksEmbeddings(json)) {
      return startAnew(json);
    }
    ComputationGraphConfiguration copy = configuration.clone();
    if (!Configurations.hasOwnSeed(json)) {
      copy.getDefaultConfiguration().setSeed(Configurations.DEFAULT_SEED);
    }
    return setNetwork(new ComputationGraph(copy));
  }

  /**
   * Makes training start from a copy of the network's present weights, with its listeners. If the
   * network is not initialized and its configuration has no seed, the weights are initialized at
   * each fit, as if only the configuration had been set.
   */
  default E setNetwork(MultiLayerNetwork network) {
    boolean hadWeights = network.isInitCalled();
    return startFrom(new LayerStack(network), hadWeights);
  }

  /** As {@link #setNetwork(MultiLayerNetwork)}. */
  default E setNetwork(ComputationGraph network) {
    boolean hadWeights = network.getVertices() != null;
    return startFrom(new Graph(network), hadWeights);
  }

  private E startAnew(String configuration) {
    new StartingNetwork(this).clearWeights();
    return setConfiguration(configuration);
  }

  private E startFrom(Network network, boolean hadWeights) {
    String json = network.configuration();
    if (hadWeights || Configurations.hasOwnSeed(json) || Configurations.lacksEmbeddings(json)) {
      new StartingNetwork(this).copyWeightsOf(network);
    } else {
      new StartingNetwork(this).clearWeights();
    }
    if (!network.listeners().isEmpty()) {
      set(listeners(), List.copyOf(network.listeners()));
    }
    return setConfiguration(json);
  }

  default Param<Vector> initialWeights() {
    return new Param<>(this, "initialWeights", "the weights to start from, in DL4J's flat order");
  }

  default Vector getInitialWeights() {
    NetworkFile large = new StartingNetwork(this).largeWeights();
    return large == null || isDefined(initialWeights())
        ? getOrDefault(initialWeights())
        : Vectors.dense(large.weights().toDoubleVector());
  }

  default E setInitialWeights(Vector value) {
    new StartingNetwork(this).clearWeights();
    return with(initialWeights(), value);
  }

  /** Internal to {@code setNetwork}. It is public because Spark finds Params by reflection. */
  default Param<List<Serializable>> largeInitialWeights() {
    return new UnsavedParam<>(
        this, "largeInitialWeights", "initial weights that setNetwork keeps off the heap");
  }

  @Override
  default MLWriter write() {
    return StageFolder.writer(this, new StartingNetwork(this).largeWeights());
  }

  default Param<List<TrainingListener>> listeners() {
    return new UnsavedParam<>(this, "listeners", "DL4J listeners, of which copies run on rank 0");
  }

  /** Sets DL4J listeners, which must be Serializable. They are not saved with the estimator. */
  default E setListeners(TrainingListener... value) {
    return with(listeners(), List.of(value));
  }

  default Param<List<Consumer<Progress>>> progressListeners() {
    return new UnsavedParam<>(this, "progressListeners", "what is told of progress on the driver");
  }

  /** As {@link Dl4jTrainer#onProgress}. It is not saved with the estimator. */
  default E setProgressListener(Consumer<Progress> value) {
    return with(progressListeners(), List.of(value));
  }

  default E setConfiguration(String value) {
    return with(configuration(), value);
  }

  default E setLearningRate(double value) {
    return with(learningRate(), value);
  }

  // The inherited setters erase to return a TrainingEstimator. These overrides return a
  // Dl4jEstimator, which is the signature that programs compiled against 0.1.0 link to.

  @Override
  default E setInputShape(int... value) {
    return TrainingEstimator.super.setInputShape(value);
  }

  @Override
  default E setWeightCol(String value) {
    return TrainingEstimator.super.setWeightCol(value);
  }

  @Override
  default E setValidationIndicatorCol(String value) {
    return TrainingEstimator.super.setValidationIndicatorCol(value);
  }

  @Override
  default E setRanks(int value) {
    return TrainingEstimator.super.setRanks(value);
  }

  @Override
  default E setEpochs(int value) {
    return TrainingEstimator.super.setEpochs(value);
  }

  @Override
  default E setBatchSize(int value) {
    return TrainingEstimator.super.setBatchSize(value);
  }

  @Override
  default E setBatchesPerStep(int value) {
    return TrainingEstimator.super.setBatchesPerStep(value);
  }

  @Override
  default E setShuffle(boolean value) {
    return TrainingEstimator.super.setShuffle(value);
  }

  @Override
  default E setSeed(long value) {
    return TrainingEstimator.super.setSeed(value);
  }

  @Override
  default E setPatience(int value) {
    return TrainingEstimator.super.setPatience(value);
  }

  @Override
  default E setMinImprovement(double value) {
    return TrainingEstimator.super.setMinImprovement(value);
  }

  @Override
  default E setMaxSkippedSteps(int value) {
    return TrainingEstimator.super.setMaxSkippedSteps(value);
  }

  @Override
  default E setCheckpointDir(String value) {
    return TrainingEstimator.super.setCheckpointDir(value);
  }

  @Override
  default E setCheckpointInterval(int value) {
    return TrainingEstimator.super.setCheckpointInterval(value);
  }

  @Override
  default E setMaxRestarts(int value) {
    return TrainingEstimator.super.setMaxRestarts(value);
  }

  @Override
  default E setMemoryBudget(long value) {
    return TrainingEstimator.super.setMemoryBudget(value);
  }

  @Override
  default E setOverlap(boolean value) {
    return TrainingEstimator.super.setOverlap(value);
  }

  @Override
  default E setShardUpdater(boolean value) {
    return TrainingEstimator.super.setShardUpdater(value);
  }

  @Override
  default E setCompression(String value) {
    return TrainingEstimator.super.setCompression(value);
  }

  @Override
  default E setOptions(String... value) {
    return TrainingEstimator.super.setOptions(value);
  }

  @Override
  default E setShowProgress(boolean value) {
    return TrainingEstimator.super.setShowProgress(value);
  }

  @Override
  default E setPredictionBatchSize(int value) {
    return TrainingEstimator.super.setPredictionBatchSize(value);
  }

  @SuppressWarnings("unchecked") // Both permitted classes give themselves as E.
  private <T> E with(Param<T> param, T value) {
    return (E) set(param, value);
  }
}

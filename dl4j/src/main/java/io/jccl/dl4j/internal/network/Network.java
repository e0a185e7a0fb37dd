package io.jccl.dl4j.internal.network;

import io.jccl.training.internal.state.StepCounts;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.api.layers.RecurrentLayer;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.layers.training.CenterLossOutputLayer;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.deeplearning4j.optimize.solvers.BaseOptimizer;
import org.deeplearning4j.optimize.stepfunctions.NegativeDefaultStepFunction;
import org.deeplearning4j.optimize.stepfunctions.NegativeGradientStepFunction;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.memory.enums.SpillPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;

/** One interface for what DL4J's MultiLayerNetwork and ComputationGraph both do. */
public sealed interface Network extends StepCounts permits LayerStack, Graph {
  enum Kind {
    LAYER_STACK,
    GRAPH
  }

  Kind kind();

  /** Returns DL4J's JSON of the configuration. */
  String configuration();

  BackpropType backpropType();

  /** Returns the length of a segment under truncated backpropagation. */
  int segmentSteps();

  Model model();

  List<Layer> layers();

  /** Returns the layers and vertices that have parameters, in the order of the flat arrays. */
  List<Trainable> trainables();

  List<String> inputNames();

  List<String> outputNames();

  /** Returns the layer of an output, or null if that is a graph's vertex without one. */
  @Nullable Layer outputLayer(int output);

  /** Returns the layers that an input reaches, in the order in which they run. */
  List<Layer> layersAfter(int input);

  /** Returns the layers that are given an input as it is. */
  List<Layer> layersOn(int input);

  /** Returns the updater, which DL4J makes, with all its state, on first use. */
  BaseMultiLayerUpdater<?> updater();

  boolean hasUpdater();

  /** Puts DL4J's own updater in place, on the same state. */
  void useOwnUpdater();

  /**
   * Puts in place an updater, on the same state, whose every call goes through the hook. It does
   * its arithmetic by the fused update, if that covers the network.
   */
  void useUpdater(UpdateHook hook);

  Collection<TrainingListener> listeners();

  void setScore(double score);

  /** Runs the action, with a dummy input if there is none yet, since listeners expect one. */
  void withInputOrDummy(Consumer<Model> action);

  INDArray[] outputs(Nd4jBatch batch);

  /** Returns what every layer puts out for these inputs. */
  Collection<INDArray> activations(Nd4jBatch batch);

  /** As {@link #score}, without the rows' weights. */
  double unweightedScore(Nd4jBatch batch);

  /** As {@link #backpropagate}, without the rows' weights. */
  double backpropagateUnweighted(Nd4jBatch batch);

  /** Drops the masks that the last pass has given the layers. */
  void clearMasks();

  /** Drops the inputs that DL4J keeps from the last pass, whose memory may be freed. */
  void forgetInputs();

  /** Makes the next segment of truncated backpropagation start from a state of zeros. */
  void clearRecurrentState();

  @Override
  default int iterationCount() {
    return BaseOptimizer.getIterationCount(model());
  }

  @Override
  default int epochCount() {
    return BaseOptimizer.getEpochCount(model());
  }

  /** Runs a pass and then drops its masks, which the layers would apply to the next batch too. */
  default <T> T clearingMasks(Supplier<T> pass) {
    try {
      return pass.get();
    } finally {
      clearMasks();
    }
  }

  /** Returns the loss on a batch, without training. */
  default double score(Nd4jBatch batch) {
    return WeightedLoss.during(this, batch.weights, () -> unweightedScore(batch));
  }

  /** Leaves the sum of the rows' gradients in the gradient view, and returns their mean loss. */
  default double backpropagate(Nd4jBatch batch) {
    return WeightedLoss.during(this, batch.weights, () -> backpropagateUnweighted(batch));
  }

  /** Makes the next segment of truncated backpropagation start where the last one has ended. */
  default void carryRecurrentState() {
    for (Layer layer : layers()) {
      if (layer instanceof RecurrentLayer recurrent) {
        recurrent.rnnSetPreviousState(recurrent.rnnGetTBPTTState());
      }
    }
  }

  /** Returns whether a step subtracts the updates from the weights, as it does by default. */
  default boolean subtractsUpdates() {
    Class<?> function = model().getOptimizer().getStepFunction().getClass();
    return function == NegativeGradientStepFunction.class
        || function == NegativeDefaultStepFunction.class;
  }

  /** Does what DL4J's StochasticGradientDescent does with a gradient, in the same order. */
  default void descend(Gradient gradient, int rows) {
    updater().update(gradient, iterationCount(), epochCount(), rows, updaterMemory());
    model().getOptimizer().getStepFunction().step(model().params(), gradient.gradient());
    endStep();
  }

  /**
   * Calls the listeners, counts the step and applies constraints, once the weights have changed.
   */
  default void endStep() {
    withInputOrDummy(
        model -> {
          for (TrainingListener each : listeners()) {
            each.iterationDone(model, iterationCount(), epochCount());
          }
          BaseOptimizer.incrementIterationCount(model, 1);
          BaseOptimizer.applyConstraints(model);
        });
  }

  /**
   * Returns a workspace for the updater. L1 regularisation copies the weights' signs in each step,
   * and without a workspace those copies would wait for a garbage collection.
   */
  static LayerWorkspaceMgr updaterMemory() {
    return LayerWorkspaceMgr.builder()
        .defaultNoWorkspace()
        .with(
            ArrayType.UPDATER_WORKING_MEM,
            "jccl-updater",
            WorkspaceConfiguration.builder()
                .policyLearning(LearningPolicy.FIRST_LOOP)
                .policySpill(SpillPolicy.REALLOCATE)
                .build())
        .build();
  }

  /** Returns the updater's state, or null if it keeps none, as with plain SGD. */
  default @Nullable INDArray updaterState() {
    return updater().getStateViewArray();
  }

  /** Refuses a network whose training is more than a function of the ranks' summed gradients. */
  default void requireSyncable() {
    Model model = model();
    if (model.numParams() == 0) {
      throw new IllegalArgumentException("The network has no parameters to train");
    }
    OptimizationAlgorithm algorithm = model.conf().getOptimizationAlgo();
    if (algorithm != OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT) {
      throw new IllegalArgumentException(
          "%s searches along one rank's loss; use STOCHASTIC_GRADIENT_DESCENT, with any updater"
              .formatted(algorithm));
    }
    for (Layer layer : layers()) {
      if (layer instanceof CenterLossOutputLayer || layer instanceof OCNNOutputLayer) {
        throw new IllegalArgumentException(
            ("%s moves some of its parameters by one rank's batch, not by a gradient that can be"
                    + " summed over ranks; use another output layer, such as OutputLayer")
                .formatted(layer.getClass().getSimpleName()));
      }
    }
  }
}

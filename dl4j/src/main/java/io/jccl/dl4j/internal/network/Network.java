package io.jccl.dl4j.internal.network;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.deeplearning4j.optimize.solvers.BaseOptimizer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.memory.enums.SpillPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/** What MultiLayerNetwork and ComputationGraph both do, but share no interface for. */
public sealed interface Network permits LayerStack, Graph {
  enum Kind {
    LAYER_STACK,
    GRAPH
  }

  Kind kind();

  /** DL4J's JSON. */
  String configuration();

  BackpropType backpropType();

  Model model();

  List<Layer> layers();

  /** The layers and vertices that have parameters, in the order of the flat arrays. */
  List<Trainable> trainables();

  /** The layer of the first output; null if that is a graph's vertex without one. */
  @Nullable Layer outputLayer();

  /** Makes it, and all its state, on first use. */
  BaseMultiLayerUpdater<?> updater();

  boolean hasUpdater();

  /** Puts DL4J's own updater in place, on the same state. */
  void useOwnUpdater();

  /** Puts in place an updater, on the same state, whose every call goes through the hook. */
  void useUpdater(UpdateHook hook);

  Collection<TrainingListener> listeners();

  int iterationCount();

  int epochCount();

  void setCounts(int iterations, int epochs);

  void setScore(double score);

  /** Runs the action with a stand-in where there is no input yet, as listeners expect one. */
  void withSomeInput(Consumer<Model> action);

  /** One epoch. */
  void fit(DataSetIterator batches);

  INDArray output(INDArray features);

  /** What every layer puts out for this input. */
  Collection<INDArray> activations(INDArray features);

  /** The loss on a batch, without training. */
  double score(DataSet batch);

  /** Leaves the sum of the rows' gradients in the gradient view, and returns their mean loss. */
  double backpropagate(INDArray features, INDArray labels);

  default double score(Examples batch) {
    return WeightedLoss.during(
        this, batch.weights(), () -> score(new DataSet(batch.features(), batch.labels())));
  }

  default double backpropagate(Examples batch) {
    return WeightedLoss.during(
        this, batch.weights(), () -> backpropagate(batch.features(), batch.labels()));
  }

  /** What DL4J's StochasticGradientDescent does once it has the gradient, in the same order. */
  default void descend(Gradient gradient, int rows) {
    updater().update(gradient, iterationCount(), epochCount(), rows, updaterMemory());
    model().getOptimizer().getStepFunction().step(model().params(), gradient.gradient());
    endStep();
  }

  /** What follows once the weights have changed. */
  default void endStep() {
    withSomeInput(
        model -> {
          for (TrainingListener each : listeners()) {
            each.iterationDone(model, iterationCount(), epochCount());
          }
          BaseOptimizer.incrementIterationCount(model, 1);
          BaseOptimizer.applyConstraints(model);
        });
  }

  /** L1 makes a copy of the weights' signs in each step, which would else wait for a collection. */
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

  /** Null if no updater keeps state, as with plain SGD. */
  default @Nullable INDArray updaterState() {
    return updater().getStateViewArray();
  }

  /** The memory of an array that is no view. The caller keeps the array reachable. */
  static ByteBuffer bytesOf(INDArray array) {
    return array.data().asNio().duplicate().clear().order(ByteOrder.nativeOrder());
  }
}

package io.jccl.dl4j.internal.network;

import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.updater.BaseMultiLayerUpdater;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/** What MultiLayerNetwork and ComputationGraph both do, but share no interface for. */
public sealed interface Network permits LayerStack, Graph {
  /** Reads a network of one kind from DL4J's own file format. */
  enum Kind {
    LAYER_STACK,
    GRAPH;

    public Network read(InputStream saved) throws IOException {
      return this == GRAPH ? Graph.read(saved) : LayerStack.read(saved);
    }
  }

  Kind kind();

  Model model();

  List<Layer> layers();

  /** The layer of the first output; null if that is a graph's vertex without one. */
  @Nullable Layer outputLayer();

  BaseMultiLayerUpdater<?> updater();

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

  /** The loss on a batch, without training. */
  double score(DataSet batch);

  /** Null if no updater keeps state, as with plain SGD. */
  default @Nullable INDArray updaterState() {
    return updater().getStateViewArray();
  }

  /** Takes over all that training changes, from a network of the same shape. */
  default void assign(Network other) {
    model().params().assign(other.model().params());
    INDArray state = other.updaterState();
    if (state != null) {
      updater().setStateViewArray(state);
    }
    setCounts(other.iterationCount(), other.epochCount());
  }
}

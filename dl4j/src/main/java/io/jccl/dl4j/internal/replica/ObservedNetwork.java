package io.jccl.dl4j.internal.replica;

import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Nd4jBatch;
import io.jccl.dl4j.internal.network.Network;
import java.util.function.LongConsumer;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.BaseWrapperVertex;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.graph.vertex.impl.FrozenVertex;
import org.deeplearning4j.nn.layers.FrozenLayer;
import org.deeplearning4j.nn.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A network that keeps its weights and its gradient in given arrays, and can tell how far its
 * backpropagation has come.
 *
 * <p>DL4J has no callback for each layer, so the layers are wrapped while it backpropagates.
 * Backpropagation recognises frozen layers and a MultiLayerNetwork's output layer by their classes,
 * so those are not wrapped, and the next layer's report covers them.
 */
final class ObservedNetwork {

  private final Network network;

  private final Observer observer = new Observer();

  /** Builds the network from DL4J's JSON. It has no updater until one is asked for. */
  ObservedNetwork(Network.Kind kind, String json, INDArray weights, INDArray gradient) {
    network =
        kind == Network.Kind.GRAPH
            ? new Graph(
                new ObservedGraph(ComputationGraphConfiguration.fromJson(json), observer)
                    .on(weights, gradient))
            : new LayerStack(
                new ObservedStack(MultiLayerConfiguration.fromJson(json), observer)
                    .on(weights, gradient));
  }

  Network network() {
    return network;
  }

  /**
   * As {@link Network#backpropagate(Nd4jBatch)}.
   *
   * @param finalFrom is called with ever lower indices, each time that the gradient is final from
   *     that index to its end
   */
  double backpropagate(Nd4jBatch batch, @Nullable LongConsumer finalFrom) {
    observer.finalFrom = finalFrom;
    try {
      return network.backpropagate(batch);
    } finally {
      observer.finalFrom = null;
    }
  }

  /** Holds the callback of the pass that is running, which is null if the pass wants none. */
  private static final class Observer {
    @Nullable LongConsumer finalFrom;
  }

  @SuppressWarnings("overrides") // The warning is about a method inherited from DL4J.
  private static final class ObservedStack extends MultiLayerNetwork {
    private final transient Observer observer;

    ObservedStack(MultiLayerConfiguration configuration, Observer observer) {
      super(configuration);
      this.observer = observer;
    }

    ObservedStack on(INDArray weights, INDArray gradient) {
      init(weights, false);
      flattenedGradients = gradient;
      setBackpropGradientsViewArray(gradient);
      return this;
    }

    @Override
    protected Pair<Gradient, INDArray> calcBackpropGradients(
        INDArray epsilon, boolean withOutputLayer, boolean truncated, boolean toInput) {
      Layer[] unwrapped = layers;
      layers = observer.finalFrom == null ? unwrapped : wrapped(observer.finalFrom);
      try {
        return super.calcBackpropGradients(epsilon, withOutputLayer, truncated, toInput);
      } finally {
        layers = unwrapped;
      }
    }

    private Layer[] wrapped(LongConsumer finalFrom) {
      Layer[] all = layers.clone();
      long offset = 0;
      for (int i = 0; i < all.length; i++) {
        long start = offset;
        offset += all[i].numParams();
        if (offset > start && i < all.length - 1 && !(all[i] instanceof FrozenLayer)) {
          all[i] =
              new BaseWrapperLayer(all[i]) {
                @Override
                public Pair<Gradient, INDArray> backpropGradient(
                    INDArray epsilon, LayerWorkspaceMgr memory) {
                  Pair<Gradient, INDArray> result = super.backpropGradient(epsilon, memory);
                  finalFrom.accept(start);
                  return result;
                }
              };
        }
      }
      return all;
    }
  }

  private static final class ObservedGraph extends ComputationGraph {
    private final transient Observer observer;

    ObservedGraph(ComputationGraphConfiguration configuration, Observer observer) {
      super(configuration);
      this.observer = observer;
    }

    /** The graph's own setBackpropGradientsViewArray misses vertices that are no layers. */
    ObservedGraph on(INDArray weights, INDArray gradient) {
      init(weights, false);
      flattenedGradients = gradient;
      long offset = 0;
      for (int index : topologicalOrder) {
        long start = offset;
        offset += vertices[index].numParams();
        if (offset > start) {
          vertices[index].setBackpropGradientsViewArray(
              gradient.reshape(gradient.length()).get(interval(start, offset)));
        }
      }
      return this;
    }

    @Override
    protected void calcBackpropGradients(boolean clear, boolean truncated, INDArray... epsilons) {
      GraphVertex[] unwrapped = vertices;
      vertices = observer.finalFrom == null ? unwrapped : wrapped(observer.finalFrom);
      try {
        super.calcBackpropGradients(clear, truncated, epsilons);
      } finally {
        vertices = unwrapped;
      }
    }

    private GraphVertex[] wrapped(LongConsumer finalFrom) {
      GraphVertex[] all = vertices.clone();
      long offset = 0;
      for (int index : topologicalOrder) {
        long start = offset;
        offset += all[index].numParams();
        if (offset > start && !(all[index] instanceof FrozenVertex)) {
          all[index] =
              new BaseWrapperVertex(all[index]) {
                @Override
                public Pair<Gradient, INDArray[]> doBackward(
                    boolean truncated, LayerWorkspaceMgr memory) {
                  Pair<Gradient, INDArray[]> result = super.doBackward(truncated, memory);
                  finalFrom.accept(start);
                  return result;
                }
              };
        }
      }
      return all;
    }
  }
}

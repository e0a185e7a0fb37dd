package io.jccl.dl4j.internal.network;

import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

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
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A rank's copy of a network: on memory of the caller's choice, and able to tell how far its
 * backward pass has come.
 *
 * <p>DL4J has no callback per layer, so layers are wrapped, for the backward pass alone. Those that
 * DL4J tells by their class there stay bare, and the next layer's report covers them.
 */
public final class Replica {
  /** Gives a zeroed row. */
  @FunctionalInterface
  public interface Memory {
    INDArray allocate(DataType type, long length);
  }

  private final Network network;
  private final INDArray gradient;
  private final Watch watch = new Watch();

  /** Its weights are yet to be set, and it has no updater until one is asked for. */
  public Replica(SavedNetwork saved, Memory forWeights, Memory forGradient) {
    if (saved.kind() == Network.Kind.GRAPH) {
      var configuration = ComputationGraphConfiguration.fromJson(saved.configuration());
      DataType type = configuration.getDataType();
      gradient = forGradient.allocate(type, saved.weightCount());
      INDArray weights = forWeights.allocate(type, gradient.length());
      network = new Graph(new WatchedGraph(configuration, watch).on(weights, gradient));
    } else {
      var configuration = MultiLayerConfiguration.fromJson(saved.configuration());
      DataType type = configuration.getDataType();
      gradient = forGradient.allocate(type, saved.weightCount());
      INDArray weights = forWeights.allocate(type, gradient.length());
      network = new LayerStack(new WatchedStack(configuration, watch).on(weights, gradient));
    }
  }

  public Network network() {
    return network;
  }

  /** Flat, and laid out as the weights are. */
  public INDArray gradient() {
    return gradient.reshape(gradient.length());
  }

  /**
   * As {@link Network#backpropagate(Examples)}.
   *
   * @param finalFrom is told falling offsets from which on the gradient is final; maybe not all
   */
  public double backpropagate(Examples batch, @Nullable LongConsumer finalFrom) {
    watch.finalFrom = finalFrom;
    try {
      return network.backpropagate(batch);
    } finally {
      watch.finalFrom = null;
    }
  }

  private static final class Watch {
    @Nullable LongConsumer finalFrom;
  }

  @SuppressWarnings("overrides") // The fault is in a method that it inherits.
  private static final class WatchedStack extends MultiLayerNetwork {
    private final transient Watch watch;

    WatchedStack(MultiLayerConfiguration configuration, Watch watch) {
      super(configuration);
      this.watch = watch;
    }

    WatchedStack on(INDArray weights, INDArray gradient) {
      init(weights, false);
      flattenedGradients = gradient;
      setBackpropGradientsViewArray(gradient);
      return this;
    }

    @Override
    protected Pair<Gradient, INDArray> calcBackpropGradients(
        INDArray epsilon, boolean withOutputLayer, boolean truncated, boolean toInput) {
      Layer[] bare = layers;
      layers = watch.finalFrom == null ? bare : wrapped(watch.finalFrom);
      try {
        return super.calcBackpropGradients(epsilon, withOutputLayer, truncated, toInput);
      } finally {
        layers = bare;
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

  private static final class WatchedGraph extends ComputationGraph {
    private final transient Watch watch;

    WatchedGraph(ComputationGraphConfiguration configuration, Watch watch) {
      super(configuration);
      this.watch = watch;
    }

    /** The graph's own setBackpropGradientsViewArray misses vertices that are no layers. */
    WatchedGraph on(INDArray weights, INDArray gradient) {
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
      GraphVertex[] bare = vertices;
      vertices = watch.finalFrom == null ? bare : wrapped(watch.finalFrom);
      try {
        super.calcBackpropGradients(clear, truncated, epsilons);
      } finally {
        vertices = bare;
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

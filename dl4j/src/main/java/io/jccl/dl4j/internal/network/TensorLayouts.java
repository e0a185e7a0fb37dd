package io.jccl.dl4j.internal.network;

import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.TensorFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.layers.BaseRecurrentLayer;
import org.deeplearning4j.nn.conf.layers.Convolution1DLayer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnLossLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.TimeDistributed;
import org.deeplearning4j.nn.conf.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.layers.samediff.SameDiffGraphVertex;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Converts between JCCL's order of a sequence, which is rows by steps by values, and that of a
 * network. DL4J has the steps last, unless a layer is set to {@code RNNFormat.NWC}.
 */
public final class TensorLayouts {
  private final boolean[] inputHasStepsLast;

  /** These are the output layers' configurations, with null for an output that has no layer. */
  private final List<@Nullable Object> outputLayers = new ArrayList<>();

  /**
   * This says whether the network has a SameDiff vertex, such as one of attention. Such a vertex
   * keeps a batch's masks until it is given others, so every batch must have masks.
   */
  final boolean keepsMasks;

  public TensorLayouts(Network network) {
    keepsMasks =
        network instanceof Graph graph
            && Stream.of(graph.model().getVertices())
                .anyMatch(SameDiffGraphVertex.class::isInstance);
    inputHasStepsLast = new boolean[network.inputNames().size()];
    for (int i = 0; i < inputHasStepsLast.length; i++) {
      inputHasStepsLast[i] =
          network.layersAfter(i).stream()
                  .map(layer -> formatOf(layer.conf().getLayer()))
                  .filter(Objects::nonNull)
                  .findFirst()
                  .orElse(RNNFormat.NCW)
              == RNNFormat.NCW;
    }
    for (int i = 0; i < network.outputNames().size(); i++) {
      Layer layer = network.outputLayer(i);
      outputLayers.add(layer == null ? null : Layers.configurationOf(layer));
    }
  }

  /** Returns the order in which a layer takes sequences, or null if it takes none or any. */
  private static @Nullable RNNFormat formatOf(@Nullable Object layer) {
    if (layer instanceof TimeDistributed distributed) {
      return distributed.getRnnDataFormat();
    } else if (layer instanceof BaseRecurrentLayer recurrent) {
      return recurrent.getRnnDataFormat();
    } else if (layer instanceof Convolution1DLayer convolution) {
      return convolution.getRnnDataFormat();
    } else if (layer instanceof RnnOutputLayer output) {
      return Objects.requireNonNullElse(output.getRnnDataFormat(), RNNFormat.NCW);
    } else if (layer instanceof RnnLossLayer loss) {
      return loss.getRnnDataFormat();
    } else if (layer instanceof Bidirectional both) {
      return formatOf(both.getFwd());
    } else if (layer instanceof FrozenLayer frozen) {
      return formatOf(frozen.getLayer());
    }
    return layer instanceof BaseWrapperLayer wrapper ? formatOf(wrapper.getUnderlying()) : null;
  }

  /**
   * Gives each recurrent output layer an explicit order. DL4J sets one only if the network has an
   * input type. A layer without one takes the steps last, but fails its own check of the order in
   * backpropagation.
   */
  public static void settleOutputOrders(Network network) {
    for (Layer layer : network.layers()) {
      if (Layers.configurationOf(layer) instanceof RnnOutputLayer output) {
        output.setRnnDataFormat(formatOf(output));
      }
    }
  }

  /** Returns a view of an input in the network's order. */
  public INDArray toInput(int input, TensorFormat format, INDArray values) {
    return format.isSequence() && values.rank() == 3 && inputHasStepsLast[input]
        ? values.permute(0, 2, 1)
        : values;
  }

  /** Returns a view of a label in its output layer's order. A plain layer takes any label flat. */
  INDArray toLabel(int output, INDArray values) {
    Object layer = outputLayers.get(output);
    return values.rank() > 2 && (layer instanceof OutputLayer || layer instanceof LossLayer)
        ? values.reshape(values.size(0), values.length() / values.size(0))
        : swapped(output, values);
  }

  /** Copies the network's outputs to the heap, in JCCL's order. */
  public List<OutputTensor> fromOutputs(INDArray[] values) {
    List<OutputTensor> tensors = new ArrayList<>();
    for (int i = 0; i < values.length; i++) {
      try (INDArray ordered = swapped(i, values[i]).dup('c')) {
        tensors.add(OutputTensor.of(ordered.shape(), ordered.data().asDouble()));
      }
    }
    return tensors;
  }

  private INDArray swapped(int output, INDArray values) {
    return values.rank() == 3 && formatOf(outputLayers.get(output)) == RNNFormat.NCW
        ? values.permute(0, 2, 1)
        : values;
  }
}

package io.jccl.dl4j.internal.network;

import static org.deeplearning4j.nn.params.DefaultParamInitializer.WEIGHT_KEY;

import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.wrapper.BaseWrapperLayer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Finds out what a layer is, within any of DL4J's wrappers, such as that of a frozen layer. */
public final class Layers {
  private Layers() {}

  /** Returns the configuration of the layer within any wrappers. The layer reads it as it runs. */
  public static Layer configurationOf(org.deeplearning4j.nn.api.Layer layer) {
    return unwrap(layer.conf().getLayer());
  }

  public static boolean isEmbedding(org.deeplearning4j.nn.api.Layer layer) {
    Layer configuration = configurationOf(layer);
    return configuration instanceof EmbeddingLayer
        || configuration instanceof EmbeddingSequenceLayer;
  }

  /**
   * Puts an embedding's values in the order that all else expects of the flat array. DL4J stores
   * pre-trained values row by row, but takes the gradient and any copy of the network column by
   * column, which would scramble them. The layer's output stays as it is.
   */
  static void storeEmbeddingsByColumn(org.deeplearning4j.nn.api.Layer[] layers) {
    for (var layer : layers) {
      INDArray table = isEmbedding(layer) ? layer.getParam(WEIGHT_KEY) : null;
      if (table != null && table.rows() > 1 && table.stride(0) != 1) {
        try (INDArray values = table.dup()) {
          INDArray byColumn =
              table.reshape('c', new long[] {table.length()}).reshape('f', table.shape());
          layer.paramTable().put(WEIGHT_KEY, byColumn.assign(values));
        }
      }
    }
  }

  private static Layer unwrap(Layer layer) {
    if (layer instanceof BaseWrapperLayer wrapper) {
      return unwrap(wrapper.getUnderlying());
    }
    return layer instanceof FrozenLayer frozen ? unwrap(frozen.getLayer()) : layer;
  }
}

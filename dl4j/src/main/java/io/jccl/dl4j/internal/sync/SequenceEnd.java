package io.jccl.dl4j.internal.sync;

import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.layers.recurrent.BaseRecurrentLayer;
import org.deeplearning4j.nn.layers.wrapper.BaseWrapperLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Tells when truncated backpropagation has taken the last segment of a batch.
 *
 * <p>DL4J has no callback for that, and a segment does not show whether another follows. But DL4J
 * clears the recurrent layers' state before and after each batch, so one layer is given a map for
 * its state that reports being cleared. A network with no such state has segments that are as
 * independent as batches, and nothing is reported for it.
 */
final class SequenceEnd {
  private final @Nullable BaseRecurrentLayer<?> layer;

  /** The action also runs before a batch, and when the user clears the recurrent state. */
  SequenceEnd(Network network, Runnable action) {
    layer = network.backpropType() == BackpropType.TruncatedBPTT ? firstCleared(network) : null;
    keepStateIn(
        new ConcurrentHashMap<>() {
          @Override
          public void clear() {
            super.clear();
            action.run();
          }
        });
  }

  /**
   * Returns the first recurrent layer whose state DL4J clears. A MultiLayerNetwork also clears a
   * layer that lies inside one wrapper layer, but a graph skips wrapped layers.
   */
  private static @Nullable BaseRecurrentLayer<?> firstCleared(Network network) {
    for (Layer each : network.layers()) {
      Layer cleared =
          network instanceof LayerStack && each instanceof BaseWrapperLayer wrapper
              ? wrapper.getUnderlying()
              : each;
      if (cleared instanceof BaseRecurrentLayer<?> recurrent) {
        return recurrent;
      }
    }
    return null;
  }

  void stop() {
    keepStateIn(new ConcurrentHashMap<>());
  }

  private void keepStateIn(Map<String, INDArray> state) {
    if (layer != null) {
      state.putAll(layer.rnnGetTBPTTState());
      try {
        FieldUtils.writeField(layer, "tBpttStateMap", state, true);
      } catch (IllegalAccessException e) {
        throw new IllegalStateException("Cannot reach the state of DL4J's recurrent layer", e);
      }
    }
  }
}

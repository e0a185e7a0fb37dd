package io.jccl.dl4j.internal.network;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * All that training changes in a network. The arrays are DL4J's flat ones, as little-endian values
 * of the network's type.
 *
 * @param updater empty if no updater keeps state
 */
public record NetworkState(byte[] weights, byte[] updater, int iterations, int epochs)
    implements Serializable {

  public static NetworkState of(Network network) {
    return new NetworkState(
        bytesOf(network.model().params()),
        bytesOf(network.updaterState()),
        network.iterationCount(),
        network.epochCount());
  }

  /** The network must have the configuration of the one that this came from. */
  public void applyTo(Network network) {
    overwrite(network.model().params(), weights);
    overwrite(network.updaterState(), updater);
    network.setCounts(iterations, epochs);
  }

  private static byte[] bytesOf(@Nullable INDArray array) {
    if (array == null) {
      return new byte[0];
    }
    byte[] bytes = new byte[Math.toIntExact(array.length() * array.dataType().width())];
    try (INDArray contiguous = array.dup()) {
      Network.bytesOf(contiguous).get(bytes);
    }
    return bytes;
  }

  private static void overwrite(@Nullable INDArray array, byte[] bytes) {
    if (array != null) {
      try (INDArray contiguous = array.ulike()) {
        Network.bytesOf(contiguous).put(bytes);
        array.assign(contiguous);
      }
    }
  }
}

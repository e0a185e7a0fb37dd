package io.jccl.dl4j.internal.network;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * All that training changes in a network. The arrays are DL4J's flat ones, as little-endian values
 * of the network's type.
 *
 * @param updater empty if no updater keeps state, or none has been made yet
 */
public record NetworkState(byte[] weights, byte[] updater, int iterations, int epochs)
    implements Serializable {

  public static NetworkState of(Network network, byte[] updater) {
    return new NetworkState(
        bytesOf(network.model().params()), updater, network.iterationCount(), network.epochCount());
  }

  /** The network must have the configuration of the one that this came from. */
  public void applyTo(Network network) {
    applyButForUpdater(network);
    overwrite(network.updaterState(), updater);
  }

  public void applyButForUpdater(Network network) {
    overwrite(network.model().params(), weights);
    network.setCounts(iterations, epochs);
  }

  public static byte[] bytesOf(@Nullable INDArray array) {
    if (array == null) {
      return new byte[0];
    }
    byte[] bytes = new byte[Math.toIntExact(array.length() * array.dataType().width())];
    try (INDArray contiguous = array.dup()) {
      Network.bytesOf(contiguous).get(bytes);
    }
    return bytes;
  }

  public static void overwrite(@Nullable INDArray array, byte[] bytes) {
    if (array != null) {
      try (INDArray contiguous = array.ulike()) {
        Network.bytesOf(contiguous).put(bytes);
        array.assign(contiguous);
      }
    }
  }
}

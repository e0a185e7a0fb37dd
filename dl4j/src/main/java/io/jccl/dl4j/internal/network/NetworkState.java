package io.jccl.dl4j.internal.network;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A live view of all that training changes in a network. The arrays are laid out as DL4J's flat
 * ones, however the ranks hold them.
 *
 * @param network holds the iteration and epoch counts
 * @param updater is empty if no updater keeps state
 */
public record NetworkState(Network network, StateArray weights, StateArray updater) {

  /** The state of a network in this JVM, with an empty updater if the network has none yet. */
  public static NetworkState of(Network network) {
    return new NetworkState(
        network,
        new LocalArray(network.model().params()),
        new LocalArray(network.hasUpdater() ? network.updaterState() : null));
  }

  /** An ND4J vector. One that is a view with gaps goes through a copy that has none. */
  private record LocalArray(@Nullable INDArray vector) implements StateArray {
    @Override
    public long bytes() {
      return vector == null ? 0 : vector.length() * vector.dataType().width();
    }

    @Override
    public void writeTo(OutputStream out) throws IOException {
      if (vector != null) {
        INDArray dense = hasGaps(vector) ? vector.dup() : vector;
        try {
          NativeBytes.of(dense).writeTo(out);
        } finally {
          Reference.reachabilityFence(dense);
        }
      }
    }

    @Override
    public void readFrom(InputStream in) throws IOException {
      if (vector != null) {
        INDArray dense = hasGaps(vector) ? vector.ulike() : vector;
        try {
          NativeBytes.of(dense).readFrom(in);
        } finally {
          Reference.reachabilityFence(dense);
        }
        if (hasGaps(vector)) {
          vector.assign(dense);
        }
      }
    }

    private static boolean hasGaps(INDArray vector) {
      return vector.length() > 1 && vector.elementWiseStride() != 1;
    }
  }
}

package io.jccl.dl4j.internal.checkpoint;

import io.jccl.dl4j.internal.network.NetworkState;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a fit needs to go on. The states are whole, however ranks hold them while they train.
 *
 * @param manifest JSON that says what was trained on what, and how far
 * @param best the state after the best epoch, if early stopping keeps one
 * @param residuals with compression, what each rank has yet to send; else empty
 */
public record Checkpoint(
    String manifest, NetworkState latest, @Nullable NetworkState best, List<Residual> residuals) {

  /** Fetched one at a time, as together they are as many times the network as there are ranks. */
  @FunctionalInterface
  public interface Residual {
    byte[] fetch() throws IOException;
  }
}

package io.jccl.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A way to link ranks, found by {@link java.util.ServiceLoader}. Each communicator makes its own
 * instance. For each pair of ranks, the transports that both have are tried in order of priority.
 */
public interface Transport {
  /** The name in logs and reports, such as {@code SHM}. */
  String name();

  /**
   * Lower goes first: P2P is 100, SHM 200 and Socket 900. Above 200 it is a network, which {@code
   * MCCL_NET} can force by name.
   */
  int priority();

  /**
   * Opens a link, or returns null to leave the pair to the next transport. Both ranks run this at
   * about the same time and must reach the same verdict. It may block, and runs on several threads
   * for different pairs.
   */
  @Nullable Link connect(Pairing pairing) throws IOException;

  /** Frees what the links shared, after they are closed. */
  default void close() {}
}

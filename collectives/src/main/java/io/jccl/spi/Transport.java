package io.jccl.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A way to link ranks, found by {@link java.util.ServiceLoader}. Each communicator makes its own
 * instance. For each pair of ranks, the transports that both have are tried in order of priority.
 */
public interface Transport {
  /** The name in logs and reports, such as {@code SHM}. It may change in {@link #start}. */
  String name();

  /**
   * Lower goes first: P2P is 100, SHM 200, a native plugin 300, IB 500 and Socket 900. Above 200 it
   * is a network, which {@code MCCL_NET} can force by name.
   */
  int priority();

  /**
   * Whether its links keep their data secret and whole on the network. While {@code JCCL_TLS} is
   * on, a network that does not is never asked to {@link #connect}.
   */
  default boolean encrypts() {
    return false;
  }

  /**
   * Gets ready, once, before the rank meets the others.
   *
   * @throws IOException to say why the transport is of no use here. That is logged and the
   *     transport passed over, unclosed, unless {@code MCCL_NET} forces it: then it is the error.
   */
  default void start(TransportContext context) throws IOException {}

  /**
   * Opens a link, or returns null to leave the pair to the next transport. Both ranks run this at
   * about the same time and must reach the same verdict. It may block, and runs on several threads
   * for different pairs.
   */
  @Nullable Link connect(Pairing pairing) throws IOException;

  /** Frees what the links shared, after they are closed. */
  default void close() {}
}

package io.jccl.spi;

import java.io.IOException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A way to link ranks, found by {@link java.util.ServiceLoader}. Each communicator makes its own
 * instance. For each pair of ranks, the transports that both have are tried in order of priority.
 *
 * <p>A provider needs a public constructor without arguments. JCCL looks for providers in its own
 * class loader, and in the context class loader of the thread that joins.
 */
public interface Transport {
  /** Returns the name in logs and reports, such as {@code SHM}. It may change in {@link #start}. */
  String name();

  /**
   * A transport with a lower priority is tried first: P2P has 100, SHM 200, a native plugin 300, IB
   * 500 and Socket 900. One above 200 counts as a network, which {@code MCCL_NET} can force by
   * name.
   */
  int priority();

  /**
   * Returns whether its links keep their data secret and whole on the network. While {@code
   * JCCL_TLS} is on, a network that does not is never asked to {@link #connect}.
   */
  default boolean encrypts() {
    return false;
  }

  /**
   * Returns the names of the transport's own settings, which start with {@code JCCL_TRANSPORT_}.
   * Users give them as they give any setting, such as {@code spark.jccl.transport.x} for {@code
   * JCCL_TRANSPORT_X}, and get a warning for such a name that no transport has.
   */
  default Set<String> ownSettings() {
    return Set.of();
  }

  /**
   * Prepares the transport. JCCL calls this once, before the rank joins the others.
   *
   * @throws IOException to say why the transport is of no use here. JCCL logs the reason and passes
   *     the transport over without closing it. If {@code MCCL_NET} forces the transport, joining
   *     fails with that reason.
   */
  default void start(TransportContext context) throws IOException {}

  /**
   * Opens a link, or returns null to leave the pair to the next transport. Both ranks run this at
   * about the same time and must reach the same verdict. It may block, and runs on several threads
   * for different pairs.
   */
  @Nullable Link connect(Pairing pairing) throws IOException;

  /**
   * Starts the part of the network that all-reduces by itself. With {@code MCCL_COLLNET_ENABLE},
   * JCCL asks the first network that has started.
   *
   * @throws IOException to say why the network cannot reduce
   */
  default ReducingNetwork reducingNetwork() throws IOException {
    throw new IOException("the network is " + name() + ", and not a plugin");
  }

  /** Frees what the links shared, after they are closed. */
  default void close() {}
}

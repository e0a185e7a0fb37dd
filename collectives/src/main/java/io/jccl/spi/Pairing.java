package io.jccl.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Two ranks that want a link, as one of them sees it. It tells a transport which link this is, and
 * gives it a way to talk to the peer while it opens the link. A link may keep it.
 *
 * <p>JCCL implements every method, so the defaults matter only to a fake in a transport's own
 * tests.
 */
public interface Pairing {
  /** Returns this end's rank in the communicator. */
  int rank();

  /** Returns the other end's rank in the communicator. */
  int peer();

  /**
   * Returns the link id, which tells apart the links of one pair of ranks. Both ends see the same
   * number.
   */
  int lane();

  /**
   * Returns the channel that the link serves, counted from 0. Channels are the parallel paths of a
   * call, so a transport with several devices should spread the channels over them.
   */
  default int channel() {
    return 0;
  }

  /** Returns whether the link serves sends and receives, and not collectives. */
  default boolean carriesMessages() {
    return false;
  }

  /** Returns whether both ranks count as on one host, which {@code JCCL_HOST_ID} can override. */
  boolean sameHost();

  /**
   * Returns whether both ranks are on one host and share JCCL's classes, and so their static
   * fields.
   */
  boolean sameProcess();

  /**
   * Returns the size that each direction's staging buffer should have. Ranks of one host see the
   * same value.
   */
  int bufferBytes();

  /**
   * Returns the communicator's name in logs. The name is equal on all ranks, and reveals no secret.
   */
  default String communicatorId() {
    throw new UnsupportedOperationException();
  }

  /** Returns the communicator's settings, log and memory, as {@link Transport#start} got them. */
  default TransportContext context() {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns the deadline for opening the link, which {@code HCCL_CONNECT_TIMEOUT} sets. A transport
   * should make each of its waits through it, so that the wait also ends if the communicator fails.
   */
  default Deadline deadline() {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns a daemon thread, not yet started, that will run on the communicator's cores. Its name
   * gets the prefix {@code jccl-}. The transport must end it when it closes.
   */
  default Thread newThread(String name, Runnable work) {
    throw new UnsupportedOperationException();
  }

  /** Sends a few bytes to the peer and waits for its own, within the connect timeout. */
  byte[] exchange(byte[] mine) throws IOException;

  /**
   * Sends a few bytes to the peer without waiting, in order with the exchanges. It also works once
   * the link is open.
   */
  default void tell(byte[] mine) throws IOException {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns the next bytes that the peer has sent with {@link #tell}, or null if none have come. It
   * neither blocks nor allocates.
   */
  default byte @Nullable [] poll() {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns the name of the network interface that the topology gives this link, such as {@code
   * eth0}.
   */
  default String networkInterface() {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns the RDMA port that the topology gives this link, as an index into {@link
   * TransportContext#rdmaPorts}. Take the index modulo the size of that list, since a port may have
   * gone down since the ranks compared their lists.
   */
  default int rdmaPort() {
    return 0;
  }

  /**
   * Opens a TCP connection to the peer on the {@link #networkInterface}, on which both ends have
   * proved that they know the communicator's secret. JCCL notices if its path is cut. Both ranks
   * call this, and neither may write until an {@link #exchange} has shown that the other's call has
   * returned.
   *
   * @param index tells apart the sockets of this link, from 0 to 255
   */
  default DataSocket openSocket(int index) throws IOException {
    throw new UnsupportedOperationException();
  }

  /**
   * Returns the format of the lines in which the link's protocol travels, or null for the protocol
   * Simple. A transport may ignore this, and JCCL then sends the lines as bytes over its link.
   */
  default @Nullable LineFormat lineFormat() {
    return null;
  }

  /** Makes the link for a transport that carries the lines of the {@link #lineFormat} itself. */
  default Link linkOver(LineCarrier carrier) {
    throw new UnsupportedOperationException();
  }

  /** Logs why a transport was passed over, or the like, as {@link TransportContext#warn} does. */
  void warn(String message);
}

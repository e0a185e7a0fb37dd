package io.jccl.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Two ranks that want a link, as one of them sees it. JCCL implements every method, so the defaults
 * matter only to a stand-in in a transport's own tests.
 */
public interface Pairing {
  int rank();

  int peer();

  /** Tells apart the links of one pair of ranks. Both ends see the same number. */
  int lane();

  /** Which of the parallel paths of a call the link serves, counted from 0. */
  default int channel() {
    return 0;
  }

  /** Whether the link serves sends and receives, and not collectives. */
  default boolean carriesMessages() {
    return false;
  }

  /** Whether both ranks count as on one host, which {@code JCCL_HOST_ID} can override. */
  boolean sameHost();

  /** Whether both ranks are on one host and share JCCL's classes, and so their static fields. */
  boolean sameProcess();

  /**
   * The size that each direction's staging buffer should have. Ranks of one host see the same
   * value.
   */
  int bufferBytes();

  /** Names the communicator as logs do. It is equal on all ranks, and reveals no secret. */
  default String communicatorId() {
    throw new UnsupportedOperationException();
  }

  /** The communicator's settings, log and memory, as {@link Transport#start} got them. */
  default TransportContext context() {
    throw new UnsupportedOperationException();
  }

  /** Bounds every wait in opening the link, and ends it early if the communicator fails. */
  default Deadline deadline() {
    throw new UnsupportedOperationException();
  }

  /** Returns a daemon thread, not yet started, that will run on the communicator's cores. */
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

  /** Returns what the peer has told next, or null. It neither blocks nor allocates. */
  default byte @Nullable [] poll() {
    throw new UnsupportedOperationException();
  }

  /** The name of the network interface that the topology gives this link, such as {@code eth0}. */
  default String networkInterface() {
    throw new UnsupportedOperationException();
  }

  /**
   * Which of the {@link TransportContext#rdmaPorts} the topology gives this link. Take it modulo
   * their number, since a port may have gone down since the ranks compared their lists.
   */
  default int rdmaPort() {
    return 0;
  }

  /**
   * Opens a TCP connection to the peer on the {@link #networkInterface}, on which both ends have
   * proved the communicator's secret. JCCL notices if its path is cut. Both ranks call this, and
   * neither may write until an {@link #exchange} has shown that the other's call has returned.
   *
   * @param index tells apart the sockets of this link, from 0 to 255
   */
  default DataSocket openSocket(int index) throws IOException {
    throw new UnsupportedOperationException();
  }

  /**
   * The lines in which the link's protocol travels, or null for the protocol Simple. A transport
   * may ignore this, and JCCL then sends the lines as bytes over its link.
   */
  default @Nullable LineFormat lineFormat() {
    return null;
  }

  /** Makes the link for a transport that carries the lines of the {@link #lineFormat} itself. */
  default Link linkOver(LineCarrier carrier) {
    throw new UnsupportedOperationException();
  }

  /** Logs something that the user should know, such as why a transport was passed over. */
  void warn(String message);

  /** Logs a problem with its remedy. If the process is out of file descriptors, JCCL says that. */
  default void warn(String problem, String remedy) {
    warn(problem + "; " + remedy);
  }
}

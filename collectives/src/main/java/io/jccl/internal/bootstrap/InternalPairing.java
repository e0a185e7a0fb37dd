package io.jccl.internal.bootstrap;

import io.jccl.internal.log.Log;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Pairing;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** What every {@link Pairing} is, with the parts that only JCCL's own transports use. */
public interface InternalPairing extends Pairing {
  Settings settings();

  ControlPlane controlPlane();

  Log log();

  /** A transport may lay out the protocol's lines itself; if not, they go over its link. */
  Protocol protocol();

  /** Whether the link is for sends and receives, and not for collectives. */
  boolean carriesMessages();

  /** The position in {@link ControlPlane#interfaces} of the NIC that the link should take. */
  int nic();

  /** The same at the peer. */
  int peerNic();

  /** The position among the usable RDMA ports of the one that the link should take. */
  int adapter();

  /** Which of the parallel sets of links this one belongs to, from 0. */
  int channel();

  /** Bounds all the waits of opening the link. */
  Deadline deadline();

  /**
   * Sends a few bytes, in order with the exchanges, without waiting. Also once the link is open.
   */
  void tell(byte[] mine) throws IOException;

  /** What the peer has told next, or null. It neither blocks nor allocates. */
  byte @Nullable [] poll();

  /** A daemon thread, not yet started, on the cores of the communicator's own threads. */
  Thread newThread(String name, Runnable work);
}

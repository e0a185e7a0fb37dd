package io.jccl.internal.membership;

import io.jccl.spi.Link;

/** The links whose other end is no rank but a network that reduces. CollNet implements this. */
public interface NetworkLinks {
  /** The link id under which the ranks send each other control messages about these links. */
  int CONTROL_ID = -3;

  /** Returns a link, all of which open at start-up. */
  Link get(int linkId);

  /** Takes a message that came under {@link #CONTROL_ID}. It is called on the network thread. */
  void onControlMessage(byte[] message);

  /** Whether these links have given this rank a control connection to the peer. */
  boolean isConnectedTo(int peer);

  void close();
}

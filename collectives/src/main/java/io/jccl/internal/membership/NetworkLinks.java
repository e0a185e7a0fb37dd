package io.jccl.internal.membership;

import io.jccl.spi.Link;

/** The links whose other end is no rank but a network that reduces. CollNet implements this. */
public interface NetworkLinks {
  /** Returns a link. All of these links are opened at start-up. */
  Link get(int linkId);

  /**
   * Takes a message that came under {@code LinkIds.COLLNET_CONTROL}. It is called on the network
   * thread.
   */
  void onControlMessage(byte[] message);

  /** Whether these links have given this rank a control connection to the peer. */
  boolean isConnectedTo(int peer);

  void close();
}

package io.jccl.transports.common;

import io.jccl.spi.Pairing;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Tells a link that its peer has closed, on networks such as RDMA that show no hang-up. The end
 * that closes says over the control connection how many frames it has delivered and consumed.
 */
public final class CloseNotice {
  private final Pairing pairing;
  private long peerDelivered = Long.MAX_VALUE;
  private long peerConsumed;

  public CloseNotice(Pairing pairing) {
    this.pairing = pairing;
  }

  /** Tells the peer that this end closes. */
  public void send(long delivered, long consumed) {
    try {
      pairing.tell(
          ByteBuffer.allocate(2 * Long.BYTES).putLong(delivered).putLong(consumed).array());
    } catch (IOException e) {
      pairing.context().info("rank %s is gone already: %s".formatted(pairing.peer(), e));
    }
  }

  /** Whether the peer's notice has come. This neither blocks nor allocates until it has. */
  public boolean hasCome() {
    byte[] notice = pairing.poll();
    if (notice != null) {
      ByteBuffer counts = ByteBuffer.wrap(notice);
      peerDelivered = counts.getLong();
      peerConsumed = counts.getLong();
    }
    return peerDelivered != Long.MAX_VALUE;
  }

  /** Whether the peer consumed this frame before it closed, though it may never acknowledge it. */
  public boolean peerConsumed(long frame) {
    return hasCome() && frame < peerConsumed;
  }

  /** Whether the peer has closed without sending this frame. */
  public boolean peerClosedBefore(long frame) {
    return hasCome() && frame >= peerDelivered;
  }

  public static IOException closedByPeer() {
    return new IOException("the peer has closed the link");
  }
}

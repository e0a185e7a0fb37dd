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
  private long[] peerDetails = {};

  public CloseNotice(Pairing pairing) {
    this.pairing = pairing;
  }

  /**
   * Tells the peer that this end closes. The link may add further numbers, which the peer reads
   * with {@link #detail}.
   */
  public void send(long delivered, long consumed, long... details) {
    ByteBuffer notice = ByteBuffer.allocate((2 + details.length) * Long.BYTES);
    notice.asLongBuffer().put(delivered).put(consumed).put(details);
    try {
      pairing.tell(notice.array());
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
      peerDetails = new long[counts.remaining() / Long.BYTES];
      counts.asLongBuffer().get(peerDetails);
    }
    return peerDelivered != Long.MAX_VALUE;
  }

  /** Returns one of the details of the peer's notice, which must have come. */
  public long detail(int index) {
    return peerDetails[index];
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

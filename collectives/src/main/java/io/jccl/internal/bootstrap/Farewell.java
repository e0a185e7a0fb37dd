package io.jccl.internal.bootstrap;

import io.jccl.internal.settings.Subsystem;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * RDMA shows no hang-up, so an end that closes says over the control connection how many frames it
 * has delivered and consumed.
 */
public final class Farewell {
  private final InternalPairing pairing;
  private long peerDelivered = Long.MAX_VALUE;
  private long peerConsumed;

  public Farewell(InternalPairing pairing) {
    this.pairing = pairing;
  }

  public void say(long delivered, long consumed) {
    try {
      pairing.tell(
          ByteBuffer.allocate(2 * Long.BYTES).putLong(delivered).putLong(consumed).array());
    } catch (IOException e) {
      pairing.log().info(Subsystem.NET, "rank %s is gone already: %s".formatted(pairing.peer(), e));
    }
  }

  public boolean hasCome() {
    byte[] note = pairing.poll();
    if (note != null) {
      ByteBuffer counts = ByteBuffer.wrap(note);
      peerDelivered = counts.getLong();
      peerConsumed = counts.getLong();
    }
    return peerDelivered != Long.MAX_VALUE;
  }

  /** Whether a frame got there, though the peer has left and will acknowledge nothing any more. */
  public boolean confirms(long frame) {
    return hasCome() && frame < peerConsumed;
  }

  /** Whether the peer has left without sending this frame. */
  public boolean precedes(long frame) {
    return hasCome() && frame >= peerDelivered;
  }

  public static IOException closedByPeer() {
    return new IOException("the peer has closed the link");
  }
}

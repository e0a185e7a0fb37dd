package io.jccl.internal.gpu;

import io.jccl.internal.collnet.CollNetLink;
import io.jccl.spi.Link;
import io.jccl.spi.Span;

/**
 * Connects a rank's kernel to CollNet. To the kernel it acts as the peer's kernel would: it takes
 * the posted chunks and sends them to the network, and posts the reduced chunks that come back. All
 * ranks of a CollNet group must reduce in one order, so it serves only one channel.
 */
final class CollNetProxy implements ProxyTask {
  private final CollNetLink link;
  private final Fifos in;
  private final Fifos out;
  private final long slotBytes;
  private final long[] signature = new long[Link.HEADER_WORDS];
  private final long[] resultSignature = new long[Link.HEADER_WORDS];
  private final Span chunk = new Span();
  private final Span slot = new Span();

  /** Whether {@link #chunk} has been taken from the kernel, and is not yet sent in full. */
  private boolean holdsChunk;

  private long unsentBytes;

  /** Whether the group has yet to confirm that all its ranks are in the message's call. */
  private boolean awaitsVote;

  /** Whether the kernel has yet to get the last post of the message's result. */
  private boolean owesPost;

  private long unreceivedBytes;

  CollNetProxy(CollNetLink link, GpuLayout layout, Fifos incoming, Fifos outgoing) {
    this.link = link;
    this.in = incoming;
    this.out = outgoing;
    this.slotBytes = layout.slotBytes;
  }

  /** The next rank of the CollNet group, which this rank asks what call it is in. */
  @Override
  public int peer() {
    return link.heads().rankAhead(1);
  }

  @Override
  public boolean advance(boolean closing) {
    boolean sent = send();
    link.flush();
    return receive() || sent;
  }

  private boolean send() {
    holdsChunk = holdsChunk || out.take(0, signature, chunk);
    if (!holdsChunk || (unsentBytes == 0 && !startMessage())) {
      return false;
    }
    long sent = chunk.bytes() == 0 ? 0 : link.send(chunk, false);
    unsentBytes -= sent;
    chunk.pointAt(chunk.address() + sent, chunk.bytes() - sent);
    if (chunk.bytes() > 0) {
      return sent > 0;
    }
    holdsChunk = false;
    in.setAcks(0, out.posts(0));
    return true;
  }

  private boolean startMessage() {
    if (owesPost || !link.sendHeader(signature)) {
      return false;
    }
    unsentBytes = signature[2];
    unreceivedBytes = unsentBytes;
    awaitsVote = true;
    owesPost = true;
    return true;
  }

  /**
   * Posts the next reduced chunk to the kernel. Even an empty message gets one post, since the
   * kernel checks which call each post belongs to.
   */
  private boolean receive() {
    awaitsVote = awaitsVote && !link.receiveHeader(resultSignature);
    if (awaitsVote || !owesPost || in.posts(0) - out.acks(0) == GpuLayout.SLOTS) {
      return false;
    }
    slot.pointAt(in.nextSlot(0), Math.min(slotBytes, unreceivedBytes));
    long bytes = unreceivedBytes == 0 ? 0 : link.receive(slot);
    if (bytes == 0 && unreceivedBytes > 0) {
      return false;
    }
    in.put(0, resultSignature, 0, bytes);
    unreceivedBytes -= bytes;
    owesPost = unreceivedBytes > 0;
    return true;
  }
}

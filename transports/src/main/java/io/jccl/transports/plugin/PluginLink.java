package io.jccl.transports.plugin;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A link over two of a plugin's comms. An RDMA network does not show that a peer has hung up, so an
 * end that closes says over the control connection how many messages it has sent and received.
 */
final class PluginLink implements Link {
  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;
  private static final long STILL_OPEN = Long.MAX_VALUE;

  private final Outbox outbox;
  private final Inbox inbox;
  private final InternalPairing pairing;
  private final Runnable free;
  private final Span headerSpan = new Span();
  private long peerSent = STILL_OPEN;
  private long peerReceived = STILL_OPEN;

  PluginLink(Outbox outbox, Inbox inbox, InternalPairing pairing, Runnable free) {
    this.outbox = outbox;
    this.inbox = inbox;
    this.pairing = pairing;
    this.free = free;
  }

  /** With its header, a first chunk is still one message. */
  @Override
  public int chunkBytes() {
    return outbox.slotBytes() - HEADER_BYTES;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    return put(headerSpan.pointAt(header, 0, HEADER_BYTES), HEADER_BYTES) > 0;
  }

  @Override
  public long send(Span source, boolean mayLend) throws IOException {
    return put(source, Long.BYTES);
  }

  private long put(Span source, int leastBytes) throws IOException {
    long taken = outbox.put(source, leastBytes);
    if (taken == 0) {
      requireReader();
    }
    return taken;
  }

  @Override
  public boolean flush() throws IOException {
    if (outbox.flush()) {
      return true;
    }
    requireReader();
    return peerReceived != STILL_OPEN;
  }

  private void requireReader() throws IOException {
    hearFarewell();
    if (outbox.sealedMessages() > peerReceived) {
      throw closedByPeer();
    }
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    long available = available(HEADER_BYTES);
    if (available == 0) {
      return false;
    }
    if (available < HEADER_BYTES) {
      throw new IOException("the plugin has delivered a message that ends inside a header");
    }
    headerSpan.pointAt(header, 0, HEADER_BYTES).copyFrom(inbox.front(), HEADER_BYTES);
    inbox.consume(HEADER_BYTES);
    return true;
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    long length = available(wantedBytes);
    into.pointAt(inbox.front(), length);
    return length;
  }

  @Override
  public void release(long bytes) {
    inbox.consume(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    long length = target.roundDown(available(target.bytes()));
    if (length > 0) {
      target.copyFrom(inbox.front(), length);
      inbox.consume(length);
    }
    return length;
  }

  private long available(long wantedBytes) throws IOException {
    long available = inbox.available();
    if (available == 0) {
      hearFarewell();
      if (inbox.arrivedMessages() >= peerSent) {
        throw closedByPeer();
      }
    }
    return Math.min(available, wantedBytes);
  }

  private void hearFarewell() {
    byte[] farewell = pairing.poll();
    if (farewell != null) {
      ByteBuffer counts = ByteBuffer.wrap(farewell);
      peerSent = counts.getLong();
      peerReceived = counts.getLong();
    }
  }

  private IOException closedByPeer() {
    return new IOException("rank " + pairing.peer() + " has closed the link");
  }

  @Override
  public void close() {
    ByteBuffer farewell = ByteBuffer.allocate(2 * Long.BYTES);
    farewell.putLong(outbox.finishedMessages()).putLong(inbox.arrivedMessages());
    try {
      pairing.tell(farewell.array());
    } catch (IOException e) {
      // The peer is gone, and waits for nothing.
    } finally {
      free.run();
    }
  }
}

package io.jccl.transports.plugin;

import io.jccl.internal.bootstrap.Farewell;
import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;

/** A link over two of a plugin's comms, which need not show that a peer has hung up. */
final class PluginLink implements Link {
  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;

  private final Outbox outbox;
  private final Inbox inbox;
  private final Farewell farewell;
  private final Runnable free;
  private final Span headerSpan = new Span();

  PluginLink(Outbox outbox, Inbox inbox, InternalPairing pairing, Runnable free) {
    this.outbox = outbox;
    this.inbox = inbox;
    this.farewell = new Farewell(pairing);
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
    if (taken == 0 && hasPeerLeft()) {
      throw Farewell.closedByPeer();
    }
    return taken;
  }

  @Override
  public boolean flush() throws IOException {
    return outbox.flush() || hasPeerLeft();
  }

  /** Throws if it left before it had all that was sent. */
  private boolean hasPeerLeft() throws IOException {
    boolean left = farewell.hasCome();
    if (left && !farewell.confirms(outbox.sealedMessages() - 1)) {
      throw Farewell.closedByPeer();
    }
    return left;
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
    if (available == 0 && farewell.precedes(inbox.arrivedMessages())) {
      throw Farewell.closedByPeer();
    }
    return Math.min(available, wantedBytes);
  }

  @Override
  public void close() {
    try {
      farewell.say(outbox.finishedMessages(), inbox.arrivedMessages());
    } finally {
      free.run();
    }
  }
}

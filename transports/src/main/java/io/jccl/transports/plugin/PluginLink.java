package io.jccl.transports.plugin;

import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Span;
import io.jccl.transports.common.CloseNotice;
import java.io.IOException;

/**
 * A link over two of a plugin's connections, one for each direction, which the ABI calls comms.
 * They need not show that a peer has hung up, so a {@link CloseNotice} does.
 */
final class PluginLink implements Link {
  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;

  private final PluginSender sender;
  private final PluginReceiver receiver;
  private final CloseNotice closeNotice;
  private final Runnable free;
  private final Span headerSpan = new Span();

  PluginLink(PluginSender sender, PluginReceiver receiver, Pairing pairing, Runnable free) {
    this.sender = sender;
    this.receiver = receiver;
    this.closeNotice = new CloseNotice(pairing);
    this.free = free;
  }

  /** A chunk leaves room for a header, so that the first chunk is still one message. */
  @Override
  public int chunkBytes() {
    return sender.slotBytes() - HEADER_BYTES;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    return put(headerSpan.pointAt(header, 0, HEADER_BYTES), HEADER_BYTES) > 0;
  }

  @Override
  public long send(Span source, boolean allowsZeroCopy) throws IOException {
    return put(source, Long.BYTES);
  }

  private long put(Span source, int leastBytes) throws IOException {
    long taken = sender.put(source, leastBytes);
    if (taken == 0 && hasPeerLeft()) {
      throw CloseNotice.closedByPeer();
    }
    return taken;
  }

  @Override
  public boolean flush() throws IOException {
    return sender.flush() || hasPeerLeft();
  }

  /** Whether the peer has closed. This throws if it closed before it had all that was sent. */
  private boolean hasPeerLeft() throws IOException {
    boolean left = closeNotice.hasCome();
    if (left && !closeNotice.peerConsumed(sender.queuedMessages() - 1)) {
      throw CloseNotice.closedByPeer();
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
    headerSpan.pointAt(header, 0, HEADER_BYTES).copyFrom(receiver.front(), HEADER_BYTES);
    receiver.consume(HEADER_BYTES);
    return true;
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    long length = available(wantedBytes);
    into.pointAt(receiver.front(), length);
    return length;
  }

  @Override
  public void release(long bytes) {
    receiver.consume(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    long length = target.roundDown(available(target.bytes()));
    if (length > 0) {
      target.copyFrom(receiver.front(), length);
      receiver.consume(length);
    }
    return length;
  }

  private long available(long wantedBytes) throws IOException {
    long available = receiver.available();
    if (available == 0 && closeNotice.peerClosedBefore(receiver.arrivedMessages())) {
      throw CloseNotice.closedByPeer();
    }
    return Math.min(available, wantedBytes);
  }

  @Override
  public void close() {
    try {
      closeNotice.send(sender.finishedMessages(), receiver.arrivedMessages());
    } finally {
      free.run();
    }
  }
}

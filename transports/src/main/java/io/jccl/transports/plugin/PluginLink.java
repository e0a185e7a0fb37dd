package io.jccl.transports.plugin;

import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Span;
import io.jccl.spi.TransportContext;
import io.jccl.transports.common.CloseNotice;
import java.io.IOException;

/**
 * A link over two of a plugin's connections, one for each direction, which the ABI calls comms.
 * They need not show that a peer has hung up, so a {@link CloseNotice} does.
 *
 * <p>The ABI cannot cancel a receive, and aws-ofi-nccl aborts a whole endpoint if a comm closes
 * with one posted. So the link <i>winds down</i>: an end that closes, or hears that its peer has,
 * stops and tells how many sends and receives it has posted. Each end then completes the other's.
 * The {@link PluginThread} does that for a rank that makes no call, which is why the methods lock.
 */
final class PluginLink implements Link {
  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;

  // These are the details of a close notice, which count the requests that its sender has posted.
  private static final int SENDS = 0;
  private static final int RECEIVES = 1;

  /** An end that will not wind down sends this value in place of its count of receives. */
  private static final long GIVEN_UP = -1;

  private final PluginSender sender;
  private final PluginReceiver receiver;
  private final CloseNotice closeNotice;
  private final Runnable free;
  private final TransportContext context;
  private final Span headerSpan = new Span();
  private boolean isStopped;
  private boolean isClosed;
  private boolean hasGivenUp;

  PluginLink(PluginSender sender, PluginReceiver receiver, Pairing pairing, Runnable free) {
    this.sender = sender;
    this.receiver = receiver;
    this.closeNotice = new CloseNotice(pairing);
    this.free = free;
    this.context = pairing.context();
  }

  /** A chunk leaves room for a header, so that the first chunk is still one message. */
  @Override
  public int chunkBytes() {
    return sender.slotBytes() - HEADER_BYTES;
  }

  @Override
  public synchronized boolean sendHeader(long[] header) throws IOException {
    return put(headerSpan.pointAt(header, 0, HEADER_BYTES), HEADER_BYTES) > 0;
  }

  @Override
  public synchronized long send(Span source, boolean allowsZeroCopy) throws IOException {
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
  public synchronized boolean flush() throws IOException {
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
  public synchronized boolean receiveHeader(long[] header) throws IOException {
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
  public synchronized long peek(Span into, long wantedBytes) throws IOException {
    long length = available(wantedBytes);
    into.pointAt(receiver.front(), length);
    return length;
  }

  @Override
  public synchronized void release(long bytes) {
    receiver.consume(bytes);
  }

  @Override
  public synchronized long receive(Span target) throws IOException {
    long length = target.roundDown(available(target.bytes()));
    if (length > 0) {
      target.copyFrom(receiver.front(), length);
      receiver.consume(length);
    }
    return length;
  }

  private long available(long wantedBytes) throws IOException {
    if (!receiver.hasBytes() && closeNotice.peerClosedBefore(receiver.arrivedMessages())) {
      throw CloseNotice.closedByPeer();
    }
    return Math.min(receiver.available(), wantedBytes);
  }

  /** After a failure the peer may be dead, so closing does not wait for it. */
  @Override
  public synchronized void recall() {
    hasGivenUp = true;
  }

  @Override
  public synchronized void close() {
    isClosed = true;
    stop();
  }

  private void stop() {
    if (!isStopped) {
      isStopped = true;
      long sends = sender.stop();
      long receives = receiver.stopAfter(closeNotice.hasCome() ? closeNotice.detail(SENDS) : 0);
      closeNotice.send(
          sender.finishedMessages(),
          receiver.arrivedMessages(),
          sends,
          hasGivenUp ? GIVEN_UP : receives);
    }
  }

  /** Takes the next steps if either end has closed. Returns true once there are no more to take. */
  synchronized boolean windDown() {
    if (hasGivenUp || !closeNotice.hasCome()) {
      return hasGivenUp;
    }
    stop();
    if (closeNotice.detail(RECEIVES) == GIVEN_UP) {
      hasGivenUp = true;
      return true;
    }
    receiver.stopAfter(closeNotice.detail(SENDS));
    try {
      boolean hasFilled = sender.fill(closeNotice.detail(RECEIVES));
      // Until this end closes too, its rank may still read what the peer has sent.
      return isClosed && receiver.drain() && hasFilled;
    } catch (IOException e) {
      context.info("a link does not wind down: " + e.getMessage());
      hasGivenUp = true;
      return true;
    }
  }

  synchronized void free() {
    hasGivenUp = true;
    free.run();
  }
}

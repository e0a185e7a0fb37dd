package io.jccl.transports.socket;

import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.util.List;

/**
 * Spreads large frames over several sockets, the <em>stripes</em>, in turn. Worker threads make the
 * system calls for the stripes. A frame is the bytes of one {@link #send}. The main socket carries
 * the headers and each frame's length. It carries small frames too, so that they do not wait for
 * another thread.
 */
final class StripedLink implements Link {
  private static final int MIN_STRIPED_BYTES = 8 << 10;
  private static final int MAX_STRIPED_BYTES = 64 << 10;
  private static final int CHUNK_BYTES = 256 << 10;

  private final SocketLink main;
  private final List<Stripe> stripes;

  /**
   * With n workers, worker i serves the stripes i, i + n and so on, so consecutive frames go to
   * different threads.
   */
  private final List<StripeWorker> workers;

  private final Span peeked = new Span();
  private int nextOut;
  private int nextIn;

  /** What is left of the frame being read: positive on the main socket, negative on a stripe. */
  private long frameLeft;

  StripedLink(SocketLink main, List<Stripe> stripes, List<StripeWorker> workers) {
    this.main = main;
    this.stripes = stripes;
    this.workers = workers;
  }

  @Override
  public int chunkBytes() {
    return CHUNK_BYTES;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    return main.sendHeader(header);
  }

  @Override
  public long send(Span source, boolean allowsZeroCopy) throws IOException {
    StagingBuffer staging = main.outgoingWithRoom(2 * Long.BYTES);
    if (staging == null) {
      return 0;
    }
    if (source.bytes() < MIN_STRIPED_BYTES) {
      long length = Math.min(source.bytes(), (staging.room() - Long.BYTES) & -Long.BYTES);
      staging.putWord(length);
      source.copyTo(staging.back(), length);
      staging.added(length);
      return length;
    }
    Stripe.ByteQueue queue = stripes.get(nextOut).outgoing;
    long length = Math.min(source.bytes(), Math.min(queue.room(), MAX_STRIPED_BYTES)) & -Long.BYTES;
    if (length == 0) {
      // The peer empties a stripe only once it has the frames' lengths, so those must go out.
      flush();
      return 0;
    }
    source.copyTo(queue.back(), length);
    queue.added(length);
    workers.get(nextOut % workers.size()).wake();
    nextOut = (nextOut + 1) % stripes.size();
    // A negative length tells the receiver that the frame is on a stripe.
    staging.putWord(-length);
    return length;
  }

  @Override
  public boolean flush() throws IOException {
    boolean flushed = main.flush();
    for (int i = 0; i < stripes.size(); i++) {
      Stripe.ByteQueue queue = stripes.get(i).outgoing;
      IOException failure = queue.failure();
      if (failure != null) {
        throw failure;
      }
      flushed &= queue.size() == 0;
    }
    return flushed;
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    return main.receiveHeader(header);
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    if (frameLeft == 0) {
      StagingBuffer staging = main.incomingHolding(Long.BYTES);
      if (staging == null) {
        return 0;
      }
      frameLeft = staging.takeWord();
    }
    long wanted = Math.min(wantedBytes, Math.abs(frameLeft));
    if (frameLeft > 0) {
      return main.peek(into, wanted);
    }
    Stripe.ByteQueue queue = stripes.get(nextIn).incoming;
    // The failure is read before the size, so that all bytes that came before a failure are
    // counted.
    IOException failure = queue.failure();
    long length = Math.min(wanted, queue.size());
    if (failure != null && queue.total() < wanted) {
      throw failure;
    }
    into.pointAt(queue.front(), length);
    return length;
  }

  @Override
  public void release(long bytes) {
    if (frameLeft > 0) {
      main.release(bytes);
      frameLeft -= bytes;
    } else if (bytes > 0) {
      stripes.get(nextIn).incoming.removed(bytes);
      workers.get(nextIn % workers.size()).wake();
      frameLeft += bytes;
      nextIn = frameLeft == 0 ? (nextIn + 1) % stripes.size() : nextIn;
    }
  }

  @Override
  public long receive(Span target) throws IOException {
    long length = target.roundDown(peek(peeked, target.bytes()));
    if (length > 0) {
      peeked.copyTo(target, length);
      release(length);
    }
    return length;
  }

  @Override
  public void close() {
    workers.forEach(StripeWorker::close);
    stripes.forEach(Stripe::close);
    main.close();
  }
}

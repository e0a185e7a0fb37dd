package io.jccl.transports.socket;

import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.util.List;

/**
 * Deals large frames over several sockets in turn, which helper threads serve. The main socket
 * carries the headers and each frame's length, and small frames too, so they pay no hand-off.
 */
final class StripedLink implements Link {
  private static final int LEAST_STRIPED_BYTES = 8 << 10;
  private static final int MOST_STRIPED_BYTES = 64 << 10;
  private static final int CHUNK_BYTES = 256 << 10;

  private final SocketLink main;
  private final List<Stripe> stripes;

  /**
   * Helper i serves the stripes i, i + helpers, and so on: neighbouring frames get other threads.
   */
  private final List<Helper> helpers;

  private final Span peeked = new Span();
  private int nextOut;
  private int nextIn;

  /** What is left of the frame being read: positive on the main socket, negative on a stripe. */
  private long frameLeft;

  StripedLink(SocketLink main, List<Stripe> stripes, List<Helper> helpers) {
    this.main = main;
    this.stripes = stripes;
    this.helpers = helpers;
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
  public long send(Span source, boolean mayLend) throws IOException {
    Stage stage = main.stageWithRoom(2 * Long.BYTES);
    if (stage == null) {
      return 0;
    }
    if (source.bytes() < LEAST_STRIPED_BYTES) {
      long length = Math.min(source.bytes(), (stage.room() - Long.BYTES) & -Long.BYTES);
      stage.putWord(length);
      source.copyTo(stage.back(), length);
      stage.added(length);
      return length;
    }
    Stripe.Queue queue = stripes.get(nextOut).outgoing;
    long length =
        Math.min(source.bytes(), Math.min(queue.room(), MOST_STRIPED_BYTES)) & -Long.BYTES;
    if (length == 0) {
      // The peer empties a stripe only once it has the lengths.
      flush();
      return 0;
    }
    source.copyTo(queue.back(), length);
    queue.added(length);
    helpers.get(nextOut % helpers.size()).wake();
    nextOut = (nextOut + 1) % stripes.size();
    stage.putWord(-length);
    return length;
  }

  @Override
  public boolean flush() throws IOException {
    boolean flushed = main.flush();
    for (int i = 0; i < stripes.size(); i++) {
      Stripe.Queue queue = stripes.get(i).outgoing;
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
      Stage stage = main.stageHolding(Long.BYTES);
      if (stage == null) {
        return 0;
      }
      frameLeft = stage.takeWord();
    }
    long wanted = Math.min(wantedBytes, Math.abs(frameLeft));
    if (frameLeft > 0) {
      return main.peek(into, wanted);
    }
    Stripe.Queue queue = stripes.get(nextIn).incoming;
    // The failure first: if it is there, so is all that came before it.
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
      helpers.get(nextIn % helpers.size()).wake();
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
    helpers.forEach(Helper::close);
    stripes.forEach(Stripe::close);
    main.close();
  }
}

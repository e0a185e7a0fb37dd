package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Zero-copy between ranks of one JVM, which can read any of each other's memory. {@link ZeroCopy}
 * defines the terms.
 */
record ThreadZeroCopy(ExposedRange mine, ExposedRange theirs) implements ZeroCopy {
  /** Below this size, copying is quicker than waiting for the peer to read. */
  private static final int MIN_BYTES = 16 << 10;

  private static final int IDLE = 0;
  private static final int BEING_READ = 1;
  private static final int RECALLED = 2;

  /** The exposed range of one direction, which both ends hold. */
  static final class ExposedRange {
    /**
     * The sender sets the span before it publishes the frame, and not again until that is consumed.
     */
    private final Span span = new Span();

    private final AtomicInteger state = new AtomicInteger(IDLE);
  }

  ThreadZeroCopy ofOtherEnd() {
    return new ThreadZeroCopy(/* mine= */ theirs, /* theirs= */ mine);
  }

  @Override
  public boolean expose(Span source, long frame) {
    if (source.bytes() < MIN_BYTES) {
      return false;
    }
    mine.span.pointInto(source, 0, source.bytes());
    return true;
  }

  @Override
  public void onConsumed() {
    mine.span.pointAt(0, 0);
  }

  @Override
  public void beginReading(long frame, Span into, int offset, long bytes) throws IOException {
    if (!theirs.state.compareAndSet(IDLE, BEING_READ)) {
      throw RingMemory.recalledByPeer();
    }
    into.pointInto(theirs.span, offset, bytes);
  }

  @Override
  public void endReading() {
    theirs.state.set(IDLE);
  }

  /**
   * Waits until the peer is not reading the exposed range, and bars further reads. The wait lasts
   * at most one read of the range, since a reader never blocks while it reads.
   */
  @Override
  public void recall() {
    while (mine.state.compareAndExchange(IDLE, RECALLED) == BEING_READ) {
      Thread.yield();
    }
  }
}

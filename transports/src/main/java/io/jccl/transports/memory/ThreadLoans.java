package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** Between ranks of one JVM, which can read any of each other's memory. */
record ThreadLoans(Loan mine, Loan theirs) implements Loans {
  /** Below this, copying is quicker than waiting for the peer to read. */
  private static final int LEAST_BYTES = 16 << 10;

  private static final int IDLE = 0;
  private static final int BEING_READ = 1;
  private static final int RECALLED = 2;

  /** One for each direction. */
  static final class Loan {
    /** Written before the frame is published, and not again until it is consumed. */
    private final Span span = new Span();

    private final AtomicInteger state = new AtomicInteger(IDLE);
  }

  ThreadLoans ofOtherEnd() {
    return new ThreadLoans(/* mine= */ theirs, /* theirs= */ mine);
  }

  @Override
  public boolean lend(Span source, long frame) {
    if (source.bytes() < LEAST_BYTES) {
      return false;
    }
    mine.span.pointInto(source, 0, source.bytes());
    return true;
  }

  @Override
  public void onReturned() {
    mine.span.pointAt(0, 0);
  }

  @Override
  public void beginReading(long frame, Span into, int offset, long bytes) throws IOException {
    if (!theirs.state.compareAndSet(IDLE, BEING_READ)) {
      throw Ring.recalledByPeer();
    }
    into.pointInto(theirs.span, offset, bytes);
  }

  @Override
  public void endReading() {
    theirs.state.set(IDLE);
  }

  /** A reader never waits while it reads, so this takes one chunk's time at most. */
  @Override
  public void recall() {
    while (mine.state.compareAndExchange(IDLE, RECALLED) == BEING_READ) {
      Thread.yield();
    }
  }
}

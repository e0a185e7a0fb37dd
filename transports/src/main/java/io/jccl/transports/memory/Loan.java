package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** A sender's own memory, which a rank of the same JVM reads where it lies. One per direction. */
final class Loan {
  private static final int IDLE = 0;
  private static final int BEING_READ = 1;
  private static final int RECALLED = 2;

  /** Written before the frame is published, and not again until it is consumed. */
  final Span span = new Span();

  private final AtomicInteger state = new AtomicInteger(IDLE);

  void beginReading() throws IOException {
    if (!state.compareAndSet(IDLE, BEING_READ)) {
      throw new IOException("the peer has given up its call");
    }
  }

  void endReading() {
    state.set(IDLE);
  }

  /** A reader never waits while it reads, so this takes one chunk's time at most. */
  void recall() {
    while (state.compareAndExchange(IDLE, RECALLED) == BEING_READ) {
      Thread.yield();
    }
  }
}

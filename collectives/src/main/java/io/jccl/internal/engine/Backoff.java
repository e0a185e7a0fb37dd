package io.jccl.internal.engine;

import java.util.concurrent.locks.LockSupport;

/** Waits by spinning, then yielding, then sleeping. */
final class Backoff {
  private static final int SPINS = 256;
  private static final long YIELD_NANOS = 1_000_000;
  private static final long LONGEST_SLEEP_NANOS = 1_000_000;

  private final int spins;
  private int pauses;
  private long sinceNanos;

  /** Where ranks outnumber cores, spinning only keeps the awaited rank off the core. */
  Backoff(boolean crowded) {
    spins = crowded ? 0 : SPINS;
  }

  void reset() {
    pauses = 0;
  }

  /** Pauses once, and returns how long the wait has lasted, or 0 while it still spins. */
  long pause() {
    if (pauses < spins) {
      pauses++;
      Thread.onSpinWait();
      return 0;
    }
    long now = System.nanoTime();
    if (pauses == spins) {
      pauses++;
      sinceNanos = now;
    }
    long waitedNanos = now - sinceNanos;
    if (waitedNanos < YIELD_NANOS) {
      Thread.yield();
    } else {
      // Oversleeping then adds a small share to the wait, however long that is.
      LockSupport.parkNanos(Math.min(waitedNanos / 32, LONGEST_SLEEP_NANOS));
    }
    return waitedNanos;
  }
}

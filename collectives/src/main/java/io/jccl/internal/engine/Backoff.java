package io.jccl.internal.engine;

import java.util.concurrent.locks.LockSupport;

/**
 * Paces a polling loop: it first spins, then yields, then sleeps for ever longer. One thread at a
 * time may use an instance.
 */
public final class Backoff {
  private static final int SPINS = 256;
  private static final long YIELD_NANOS = 1_000_000;
  private static final long LONGEST_SLEEP_NANOS = 1_000_000;

  /** A yield that takes this long has let another thread run. */
  private static final long SWITCH_NANOS = 2_000;

  /**
   * Whether the last yield let another thread run. Spinning is then skipped, since it could keep
   * the very rank that is awaited from running.
   */
  private boolean sharesCore;

  private int spins;
  private boolean timing;
  private long sinceNanos;

  public void reset() {
    spins = 0;
    timing = false;
  }

  /** Pauses once, and returns how long the wait has lasted, or 0 while it still spins. */
  public long pause() {
    if (!timing && !sharesCore && spins++ < SPINS) {
      Thread.onSpinWait();
      return 0;
    }
    long now = System.nanoTime();
    if (!timing) {
      timing = true;
      sinceNanos = now;
    }
    long waitedNanos = now - sinceNanos;
    if (waitedNanos < YIELD_NANOS) {
      Thread.yield();
      sharesCore = System.nanoTime() - now > SWITCH_NANOS;
    } else {
      // A sleep of 1/32 of the wait so far lengthens any wait by only a small fraction.
      LockSupport.parkNanos(Math.min(waitedNanos / 32, LONGEST_SLEEP_NANOS));
    }
    return waitedNanos;
  }
}

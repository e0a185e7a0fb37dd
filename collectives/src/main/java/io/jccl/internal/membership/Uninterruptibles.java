package io.jccl.internal.membership;

import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Waits that an interrupt cannot end. Closing needs them, because it must free everything even on a
 * thread that Spark has interrupted.
 */
public final class Uninterruptibles {
  private Uninterruptibles() {}

  /** Waits for the threads to end, for at most this long in all. An interrupt stays set. */
  public static void join(List<Thread> threads, long limitNanos) {
    long end = System.nanoTime() + limitNanos;
    boolean interrupted = false;
    for (Thread thread : threads) {
      while (thread.isAlive() && end - System.nanoTime() > 0) {
        try {
          TimeUnit.NANOSECONDS.timedJoin(thread, end - System.nanoTime());
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}

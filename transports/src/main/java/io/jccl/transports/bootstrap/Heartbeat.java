package io.jccl.transports.bootstrap;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Notices that the other end of a connection has fallen silent. Silence is counted in this thread's
 * own beats, so a process that stood still itself blames nobody when it wakes. Its state belongs to
 * the network thread.
 */
final class Heartbeat {
  /** From a probe: there is nothing more to watch. */
  static final long OVER = -1;

  private static final int BEATS_PER_LIMIT = 20;
  private static final long LEAST_BEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
  private static final long LONGEST_BEAT_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** The news that the others have given this process up comes at once when it wakes. */
  private static final long WAKING_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final long limitNanos;
  private final long beatNanos;
  private final LongSupplier probe;
  private final Runnable onSilence;
  private long silentNanos;
  private long lastBeatNanos = System.nanoTime();
  private long ownPauseNanos;
  private long wokeNanos;

  /**
   * @param limit zero watches nothing
   * @param probe called at each beat; gives the nanoseconds since a sign of life, or {@link #OVER}
   */
  Heartbeat(Duration limit, LongSupplier probe, Runnable onSilence) {
    this.limitNanos = limit.toNanos();
    this.beatNanos =
        Math.max(LEAST_BEAT_NANOS, Math.min(limitNanos / BEATS_PER_LIMIT, LONGEST_BEAT_NANOS));
    this.probe = probe;
    this.onSilence = onSilence;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The beats end when the probe says so.
  Heartbeat start() {
    if (limitNanos > 0) {
      Network.THREAD.schedule(this::beat, beatNanos, TimeUnit.NANOSECONDS);
    }
    return this;
  }

  private void beat() {
    noteOwnPause();
    silentNanos = Math.min(silentNanos + beatNanos, probe.getAsLong());
    // A pause may begin a beat after the last sign of life, and the next takes a moment to come.
    if (silentNanos > limitNanos + 2 * beatNanos) {
      onSilence.run();
    } else if (silentNanos != OVER) {
      start();
    }
  }

  private void noteOwnPause() {
    long now = System.nanoTime();
    if (limitNanos > 0 && now - lastBeatNanos > limitNanos + beatNanos) {
      ownPauseNanos = now - lastBeatNanos;
      wokeNanos = now;
    }
    lastBeatNanos = now;
  }

  /** How long this process has just stood still, if that was past the limit; else 0. */
  long ownPauseNanos() {
    noteOwnPause();
    return lastBeatNanos - wokeNanos < WAKING_NANOS ? ownPauseNanos : 0;
  }
}

package io.jccl.transports.bootstrap;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Notices that the other end of a connection has fallen silent. A <em>beat</em> is one periodic
 * check. Silence is counted in this process's own beats and not by the clock, so a process that was
 * itself paused blames no peer when it resumes. Its state belongs to the {@linkplain
 * ControlNetwork#THREAD network thread}.
 */
final class Heartbeat {
  /** A probe returns this when there is nothing more to watch. */
  static final long STOP = -1;

  private static final int BEATS_PER_LIMIT = 20;
  private static final long MIN_BEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
  private static final long LONGEST_BEAT_NANOS = TimeUnit.SECONDS.toNanos(1);

  /**
   * For this long after this process resumes from a pause of its own, such as a garbage collection,
   * a lost connection is blamed on that pause. A short time suffices, since the process learns at
   * once of the connections that its peers closed meanwhile.
   */
  private static final long RESUMING_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final long limitNanos;
  private final long beatNanos;
  private final LongSupplier probe;
  private final Runnable onSilence;
  private long silentNanos;
  private long lastBeatNanos = System.nanoTime();
  private long ownPauseNanos;
  private long resumedNanos;

  /**
   * Makes a heartbeat, which {@link #start} starts.
   *
   * @param limit how long a silence may last, or zero to watch nothing
   * @param probe gives, at each beat, the nanoseconds since a sign of life, or {@link #STOP}
   */
  Heartbeat(Duration limit, LongSupplier probe, Runnable onSilence) {
    this.limitNanos = limit.toNanos();
    this.beatNanos =
        Math.max(MIN_BEAT_NANOS, Math.min(limitNanos / BEATS_PER_LIMIT, LONGEST_BEAT_NANOS));
    this.probe = probe;
    this.onSilence = onSilence;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The beats end when the probe says so.
  Heartbeat start() {
    if (limitNanos > 0) {
      ControlNetwork.THREAD.schedule(this::beat, beatNanos, TimeUnit.NANOSECONDS);
    }
    return this;
  }

  private void beat() {
    noteOwnPause();
    silentNanos = Math.min(silentNanos + beatNanos, probe.getAsLong());
    // Two beats of slack let a peer pause for the whole limit: its pause may begin a beat after its
    // last answer, and its next answer takes a moment to come.
    if (silentNanos > limitNanos + 2 * beatNanos) {
      onSilence.run();
    } else if (silentNanos != STOP) {
      start();
    }
  }

  private void noteOwnPause() {
    long now = System.nanoTime();
    if (limitNanos > 0 && now - lastBeatNanos > limitNanos + beatNanos) {
      ownPauseNanos = now - lastBeatNanos;
      resumedNanos = now;
    }
    lastBeatNanos = now;
  }

  /**
   * Returns how long this process has just been paused, if that was longer than the limit, and
   * otherwise 0.
   */
  long ownPauseNanos() {
    noteOwnPause();
    return lastBeatNanos - resumedNanos < RESUMING_NANOS ? ownPauseNanos : 0;
  }
}

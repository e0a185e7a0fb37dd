package io.jccl.ray.internal;

import java.time.Duration;

/**
 * Measures how long the driver has listened to an actor and heard nothing. A pause of the driver's
 * own hardly counts, since the answers that were sent meanwhile reach it only after it resumes, and
 * not all at once.
 */
final class SilenceTimer {
  /** A running driver checks more often than this, so a longer gap is a pause of its own. */
  private static final long LONGEST_GAP_NANOS = Duration.ofMillis(250).toNanos();

  private final Duration heartbeatTimeout;
  private long checkedAtNanos;
  private long silentNanos;

  /** With a timeout of zero, no silence is too long. */
  SilenceTimer(Duration heartbeatTimeout) {
    this.heartbeatTimeout = heartbeatTimeout;
  }

  /** Starts the count anew, as the actor has answered. */
  void reset(long nowNanos) {
    checkedAtNanos = nowNanos;
    silentNanos = 0;
  }

  /**
   * Counts the time since the last call, and returns whether the actor's answer is later than the
   * timeout allows. A healthy actor may take {@link RankActor#POLL_TIME} to answer.
   */
  boolean hasExpired(long nowNanos) {
    silentNanos += Math.min(nowNanos - checkedAtNanos, LONGEST_GAP_NANOS);
    checkedAtNanos = nowNanos;
    return !heartbeatTimeout.isZero()
        && silentNanos > heartbeatTimeout.plus(RankActor.POLL_TIME).toNanos();
  }
}

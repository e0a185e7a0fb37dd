package io.jccl.training.internal.checkpoint;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Says when the state is due to be saved, so that a loss costs little work, and saving little time.
 */
public final class CheckpointTimer {
  /**
   * What a timer aims at.
   *
   * @param maxLostNanos the most work that a loss is to cost
   * @param trainingPerSaving training must last this many times as long as a save takes, even if a
   *     loss then costs more
   * @param assumedNanosPerByte estimates a save's duration, until one has been timed
   */
  public record Goal(long maxLostNanos, int trainingPerSaving, int assumedNanosPerByte) {
    /**
     * Checkpoints lose at most 10 s of work, and take at most 5% of the time. The last second is a
     * margin for a step or a checkpoint that is slower than the one before.
     */
    public static final Goal CHECKPOINTS = new Goal(TimeUnit.SECONDS.toNanos(9), 19, 20);

    /** Snapshots lose at most 1 s of work, and take at most 2% of the time. */
    public static final Goal SNAPSHOTS = new Goal(TimeUnit.SECONDS.toNanos(1), 49, 2);
  }

  private final Goal goal;
  private final LongSupplier nanoClock;
  private long workSinceNanos;
  private long askedAtNanos;
  private long costNanos;

  /**
   * This is the shorter duration of the last two saves or loads, so that a single slow one does not
   * delay the next checkpoint.
   */
  private long usualCostNanos;

  public CheckpointTimer(Goal goal, LongSupplier nanoClock, long stateBytes) {
    this.goal = goal;
    costNanos = stateBytes * goal.assumedNanosPerByte;
    usualCostNanos = costNanos;
    this.nanoClock = nanoClock;
    workSinceNanos = nanoClock.getAsLong();
    askedAtNanos = workSinceNanos;
  }

  /** Notes that the state has just been saved or loaded, and how long that took. */
  public void transferred(long nanos) {
    usualCostNanos = Math.min(costNanos, nanos);
    costNanos = nanos;
    reset();
  }

  /** Notes that no work is unsaved. */
  public void reset() {
    workSinceNanos = nanoClock.getAsLong();
    askedAtNanos = workSinceNanos;
  }

  /**
   * Returns whether to save now. The caller asks at every chance, so the time since the last
   * question predicts how far away the next chance is.
   */
  public boolean isDue() {
    long now = nanoClock.getAsLong();
    long workNanos = now - workSinceNanos;
    long untilNextChanceNanos = now - askedAtNanos;
    askedAtNanos = now;
    return workNanos + untilNextChanceNanos + costNanos >= goal.maxLostNanos
        && workNanos >= goal.trainingPerSaving * usualCostNanos;
  }
}

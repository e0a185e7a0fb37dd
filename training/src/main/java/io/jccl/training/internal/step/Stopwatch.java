package io.jccl.training.internal.step;

/** Assigns all of a rank's time, from the stopwatch's creation on, to one activity or another. */
public final class Stopwatch {
  public enum Activity {
    INPUT,
    COMPUTE,
    COMMUNICATION,
    CHECKPOINTS
  }

  private final long[] nanos = new long[Activity.values().length];
  private Activity current = Activity.INPUT;
  private long sinceNanos = System.nanoTime();

  public void switchTo(Activity next) {
    long now = System.nanoTime();
    nanos[current.ordinal()] += now - sinceNanos;
    current = next;
    sinceNanos = now;
  }

  /** Returns the activity's time up to the last switch. */
  public double seconds(Activity activity) {
    return nanos[activity.ordinal()] / 1e9;
  }
}

package io.jccl.internal.membership;

/**
 * Waits that an interrupt cannot end. Closing needs them, because it must free everything even on a
 * thread that Spark has interrupted.
 */
public final class Uninterruptibles {
  private Uninterruptibles() {}

  public static void joinUninterruptibly(Thread thread) {
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}

package io.jccl.internal.runtime;

/** For closing, which must free everything even on a thread that Spark has interrupted. */
final class Threads {
  private Threads() {}

  static void joinUninterruptibly(Thread thread) {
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

package io.jccl.internal.launch;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Starts a job again when it has lost a rank. Any other failure would only repeat. */
public final class Restarts {
  private Restarts() {}

  /**
   * Returns the result of the first attempt that succeeds.
   *
   * @param attempt gets the number of restarts so far
   * @param warn gets a line for each restart
   */
  public static <R> R run(int maxRestarts, IntFunction<R> attempt, Consumer<String> warn) {
    for (int restarts = 0; ; restarts++) {
      try {
        return attempt.apply(restarts);
      } catch (JcclException failure) {
        if (failure.reason() != Reason.LOST) {
          throw failure;
        }
        if (restarts == maxRestarts) {
          throw new JcclException(
              Reason.LOST,
              failure.rank().orElse(-1),
              "Gave up after %d restarts, which is maxRestarts: %s"
                  .formatted(restarts, failure.getMessage()),
              failure);
        }
        warn.accept(
            "Restart %d of at most %d, after: %s"
                .formatted(restarts + 1, maxRestarts, failure.getMessage()));
      }
    }
  }
}

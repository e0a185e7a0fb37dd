package io.jccl.internal.launch;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import java.util.function.BooleanSupplier;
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
    return run(maxRestarts, attempt, () -> false, warn);
  }

  /**
   * As {@link #run(int, IntFunction, Consumer)}, but the limit is for restarts in a row.
   *
   * @param gotFurther says whether the attempt that has just failed began further on in the work
   *     than those before it. The count toward the limit then begins anew
   */
  public static <R> R run(
      int maxRestarts, IntFunction<R> attempt, BooleanSupplier gotFurther, Consumer<String> warn) {
    for (int restarts = 0, inARow = 0; ; restarts++, inARow++) {
      try {
        return attempt.apply(restarts);
      } catch (JcclException failure) {
        if (failure.reason() != Reason.LOST || maxRestarts == 0) {
          throw failure;
        }
        inARow = gotFurther.getAsBoolean() ? 0 : inARow;
        if (inARow == maxRestarts) {
          throw new JcclException(
              Reason.LOST,
              failure.rank().orElse(-1),
              "Gave up after %d restarts, which is maxRestarts: %s"
                  .formatted(inARow, failure.getMessage()),
              failure);
        }
        warn.accept(
            "Restart %d of at most %d, after: %s"
                .formatted(inARow + 1, maxRestarts, failure.getMessage()));
      }
    }
  }
}

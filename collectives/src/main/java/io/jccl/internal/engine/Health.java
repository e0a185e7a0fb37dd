package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.spi.Launcher;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The first failure of a communicator, wherever it happened. Every wait polls it. Thread-safe. */
public final class Health {
  private static final long EXPLANATION_NANOS = 2_000_000_000;

  private record Failure(String message, @Nullable Throwable cause) {}

  private final int rank;
  private final Launcher launcher;
  private final Consumer<String> onFirstFailure;
  private final AtomicReference<@Nullable Failure> first = new AtomicReference<>();

  public Health(int rank, Launcher launcher, Consumer<String> onFirstFailure) {
    this.rank = rank;
    this.launcher = launcher;
    this.onFirstFailure = onFirstFailure;
  }

  /**
   * Records a failure unless there is one already.
   *
   * @param message names the rank at fault, since all ranks will show it
   */
  public void fail(String message, @Nullable Throwable cause) {
    if (first.compareAndSet(null, new Failure(message, cause))) {
      onFirstFailure.accept(message);
    }
  }

  /** Records a failure, and returns the first one for the caller to throw. */
  public JcclException failed(String message, @Nullable Throwable cause) {
    fail(message, cause);
    Failure failure = first.get();
    return failure == null ? new JcclException(message, cause) : toException(failure);
  }

  /**
   * For a rank that has lost a peer: waits a little for the news of why, which names the guilty
   * rank. {@code peerHasLeft} is an explanation too.
   */
  public void awaitExplanation(BooleanSupplier peerHasLeft) {
    long start = System.nanoTime();
    while (first.get() == null
        && !peerHasLeft.getAsBoolean()
        && !Thread.currentThread().isInterrupted()
        && System.nanoTime() - start < EXPLANATION_NANOS) {
      LockSupport.parkNanos(1_000_000);
    }
  }

  public void throwIfFailed() {
    Failure failure = first.get();
    if (failure != null) {
      throw toException(failure);
    }
  }

  /** Also fails if the launcher has cancelled the rank, or this thread is interrupted. */
  public void throwIfFailedOrCancelled() {
    failIfCancelled();
    throwIfFailed();
  }

  public void failIfCancelled() {
    if (launcher.isCancelled()) {
      fail("rank " + rank + " was cancelled", null);
    } else if (Thread.currentThread().isInterrupted()) {
      fail("rank " + rank + " was interrupted", null);
    }
  }

  public Optional<String> failure() {
    return Optional.ofNullable(first.get()).map(Failure::message);
  }

  private static JcclException toException(Failure failure) {
    return new JcclException(failure.message(), failure.cause());
  }
}

package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.spi.Launcher;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The first failure of a communicator, wherever it happened. Every wait polls it. Thread-safe.
 * Whatever makes an exception may wait a second for the other ranks' last calls, so the network
 * thread only ever calls {@code fail}.
 */
public final class Health {
  private static final long EXPLANATION_NANOS = 2_000_000_000;

  private record Failure(Fault fault, @Nullable Throwable cause) {}

  private final int rank;
  private final Launcher launcher;
  private final Consumer<Fault> onFirstFailure;
  private final Function<Fault, String> details;
  private final AtomicReference<@Nullable Failure> first = new AtomicReference<>();
  private volatile boolean callerKnows;
  private volatile @Nullable Thread progressThread;

  /** {@code details} gives the lines that follow a fault's own. */
  public Health(
      int rank,
      Launcher launcher,
      Consumer<Fault> onFirstFailure,
      Function<Fault, String> details) {
    this.rank = rank;
    this.launcher = launcher;
    this.onFirstFailure = onFirstFailure;
    this.details = details;
  }

  /** What this thread throws reaches the caller only if the caller awaits it. */
  public void setProgressThread(Thread thread) {
    progressThread = thread;
  }

  /** Records a failure unless there is one already. */
  public void fail(Fault fault, @Nullable Throwable cause) {
    if (first.compareAndSet(null, new Failure(fault, cause))) {
      onFirstFailure.accept(fault);
    }
  }

  /** For a failure of no particular kind. The message names the rank, since all will show it. */
  public void fail(String message, @Nullable Throwable cause) {
    fail(Fault.of(Reason.OTHER, message), cause);
  }

  /** The rank's own code gives up. */
  public void abort(Throwable cause) {
    callerKnows = true;
    fail(Fault.of(Reason.ABORTED, rank, "rank %s failed: %s".formatted(rank, cause)), cause);
  }

  /** Records a failure, and returns the first one for a call to throw. */
  public JcclException failed(Fault fault, @Nullable Throwable cause) {
    fail(fault, cause);
    if (Thread.currentThread() != progressThread) {
      callerKnows = true;
    }
    return report().orElseThrow();
  }

  public JcclException failed(String message, @Nullable Throwable cause) {
    return failed(Fault.of(Reason.OTHER, message), cause);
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
    if (first.get() != null) {
      throw report().orElseThrow();
    }
  }

  /** For calls. Also fails if the launcher has cancelled the rank, or the thread is interrupted. */
  public void throwIfFailedOrCancelled() {
    failIfCancelled();
    Failure failure = first.get();
    if (failure != null) {
      throw failed(failure.fault(), failure.cause());
    }
  }

  public void failIfCancelled() {
    if (launcher.isCancelled()) {
      fail(Fault.of(Reason.CANCELLED, rank, "rank " + rank + " was cancelled"), null);
    } else if (Thread.currentThread().isInterrupted()) {
      fail(Fault.of(Reason.CANCELLED, rank, "rank " + rank + " was interrupted"), null);
    }
  }

  public Optional<Fault> failure() {
    return Optional.ofNullable(first.get()).map(Failure::fault);
  }

  /** The lines that follow the failure's own; none if there is no failure. */
  public String details() {
    return failure().map(details).orElse("");
  }

  private Optional<JcclException> report() {
    return Optional.ofNullable(first.get())
        .map(failure -> failure.fault.toException(details(), failure.cause));
  }

  /** A mismatch that no call has thrown, because this rank's calls only sent or went unawaited. */
  public Optional<JcclException> unseenMismatch() {
    boolean isMismatch = failure().filter(fault -> fault.reason() == Reason.MISMATCH).isPresent();
    return isMismatch && !callerKnows ? report() : Optional.empty();
  }
}

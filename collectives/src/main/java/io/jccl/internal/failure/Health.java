package io.jccl.internal.failure;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.log.Descriptors;
import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.Launcher;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Holds the first failure of a communicator, on whichever rank it happened. Every wait polls it. It
 * also tracks whether the user has seen the failure, so that closing can throw one that would
 * otherwise be lost. Thread-safe.
 *
 * <p>A method that makes an exception may wait a second for the other ranks' last calls, so the
 * network thread only ever calls {@code fail}.
 */
public final class Health implements CommunicatorListener.Status {
  /** {@link #awaitExplanation} waits this long at most. */
  private static final long EXPLANATION_NANOS = 2_000_000_000;

  private record Failure(Fault fault, @Nullable Throwable cause) {}

  private final int rank;
  private final Launcher launcher;
  private final Consumer<Fault> onFirstFailure;
  private final Function<Fault, String> details;
  private final AtomicReference<@Nullable Failure> first = new AtomicReference<>();
  private final AtomicInteger awaiters = new AtomicInteger();
  private volatile boolean callerKnows;
  private volatile boolean unattendedCallFailed;
  private volatile @Nullable Thread progressThread;

  /**
   * Makes a healthy state. {@code details} gives the lines of a report that follow a fault's own
   * text.
   */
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

  /**
   * Names the thread that runs asynchronous calls. A failure that is thrown there does not count as
   * seen by the user.
   */
  public void setProgressThread(Thread thread) {
    progressThread = thread;
  }

  /**
   * Records that a call has failed in the background or on a stream, where no caller got the
   * exception.
   */
  public void noteUnattendedCall() {
    unattendedCallFailed = true;
  }

  /**
   * Changes the count of threads that wait for a call in the background. They will throw its
   * failure, so closing need not.
   */
  public void countAwaiter(int change) {
    awaiters.addAndGet(change);
  }

  /** Records a failure unless there is one already. */
  public void fail(Fault fault, @Nullable Throwable cause) {
    if (first.get() != null) {
      return;
    }
    Fault told = Descriptors.ranOut(cause) ? withoutDescriptors(fault) : fault;
    if (first.compareAndSet(null, new Failure(told, cause))) {
      onFirstFailure.accept(told);
    }
  }

  /**
   * Rewrites a fault whose cause is a lack of file descriptors. It must not count as a lost peer,
   * since a retry would not help.
   */
  private Fault withoutDescriptors(Fault fault) {
    Reason reason = fault.reason() == Reason.LOST ? Reason.OTHER : fault.reason();
    return Fault.of(reason, rank, Descriptors.withRemedy(fault.text()));
  }

  /** Records a failure of the user's own code, which the user therefore knows of. */
  public void abort(Throwable cause) {
    callerKnows = true;
    fail(Fault.aborted(rank, cause), cause);
  }

  /** Records a failure, and returns the first one for a call to throw. */
  public JcclException failed(Fault fault, @Nullable Throwable cause) {
    fail(fault, cause);
    if (Thread.currentThread() != progressThread) {
      callerKnows = true;
    }
    return report().orElseThrow();
  }

  /**
   * Waits a little, after a connection has broken, for another rank's report of the real cause. The
   * wait also ends when {@code peerHasLeft}, which explains the break too.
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

  @Override
  public void throwIfFailed() {
    if (first.get() != null) {
      throw report().orElseThrow();
    }
  }

  /**
   * Throws the failure to a call. It first fails the communicator if the launcher has cancelled the
   * rank or the thread is interrupted.
   */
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

  /**
   * The lines of the report that follow the failure's own text, or empty if there is no failure.
   */
  @Override
  public String details() {
    return failure().map(details).orElse("");
  }

  private Optional<JcclException> report() {
    return Optional.ofNullable(first.get())
        .map(failure -> failure.fault.toException(details(), failure.cause));
  }

  /**
   * Returns the failure if it affected a call of this rank and the user has not seen it. That
   * happens in two ways: a call that only sent returned before a mismatch was found, or a call that
   * nobody awaited has failed.
   */
  public Optional<JcclException> unseenFailure() {
    boolean isMismatch = failure().filter(fault -> fault.reason() == Reason.MISMATCH).isPresent();
    // An awaiter sets callerKnows before it stops counting, so the count is read first.
    boolean unseen = awaiters.get() == 0 && !callerKnows;
    return (isMismatch || unattendedCallFailed) && unseen ? report() : Optional.empty();
  }
}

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
 * The first failure of a communicator, wherever it happened. Every wait polls it. Thread-safe.
 * Whatever makes an exception may wait a second for the other ranks' last calls, so the network
 * thread only ever calls {@code fail}.
 */
public final class Health implements CommunicatorListener.Status {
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

  /** A call has failed that was left to the background or to a stream. */
  public void noteUnattendedCall() {
    unattendedCallFailed = true;
  }

  /** Counts the threads that wait for a call in the background, and so will throw its failure. */
  public void countAwaiter(int change) {
    awaiters.addAndGet(change);
  }

  /** Records a failure unless there is one already. */
  public void fail(Fault fault, @Nullable Throwable cause) {
    if (first.get() != null) {
      return;
    }
    Fault told = Descriptors.explain(cause) ? withoutDescriptors(fault) : fault;
    if (first.compareAndSet(null, new Failure(told, cause))) {
      onFirstFailure.accept(told);
    }
  }

  /** A link that broke for want of a descriptor has lost no peer, and a retry would not help. */
  private Fault withoutDescriptors(Fault fault) {
    Reason reason = fault.reason() == Reason.LOST ? Reason.OTHER : fault.reason();
    return Fault.of(reason, rank, Descriptors.withRemedy(fault.text()));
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

  @Override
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
  @Override
  public String details() {
    return failure().map(details).orElse("");
  }

  private Optional<JcclException> report() {
    return Optional.ofNullable(first.get())
        .map(failure -> failure.fault.toException(details(), failure.cause));
  }

  /**
   * The failure, if it cost this rank a call and nothing has thrown it: a mismatch among calls that
   * only sent, or any failure of a call that nobody awaited.
   */
  public Optional<JcclException> unseenFailure() {
    boolean isMismatch = failure().filter(fault -> fault.reason() == Reason.MISMATCH).isPresent();
    // An awaiter sets callerKnows before it stops counting, so the count is read first.
    boolean unseen = awaiters.get() == 0 && !callerKnows;
    return (isMismatch || unattendedCallFailed) && unseen ? report() : Optional.empty();
  }
}

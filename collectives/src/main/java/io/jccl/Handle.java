package io.jccl;

import io.jccl.internal.session.PendingBatch;
import io.jccl.internal.trace.Trace;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * The calls of one {@link Communicator#async}, which run in the background. Leave their memory
 * alone until they have ended. If they fail and nobody awaits them, the next call on the
 * communicator throws, or else closing it does.
 */
public final class Handle {
  private final PendingBatch pending;
  private final Trace trace;

  Handle(PendingBatch pending, Trace trace) {
    this.trace = trace;
    this.pending = pending;
  }

  /** Whether the calls have ended, well or not, so that {@link #await} would not block. */
  public boolean isDone() {
    return pending.isDone();
  }

  /**
   * Waits for the calls to end. An interrupt fails the communicator, and so ends them.
   *
   * @throws JcclException if they did not complete
   */
  public void await() {
    trace.await();
    pending.await();
  }

  /**
   * Waits as {@link #await()} does, but no longer than the timeout. When the time is up, the calls
   * go on and still use their memory, and the caller may wait again.
   *
   * @param timeout how long to wait; with zero or less, the method returns at once
   * @return true if the calls have completed, and false if they are still running
   * @throws JcclException if the calls ended without completing
   */
  public boolean await(Duration timeout) {
    long timeoutNanos = TimeUnit.NANOSECONDS.convert(timeout);
    trace.await();
    return pending.await(timeoutNanos);
  }

  /**
   * A new future that completes when the calls have ended, with their {@link JcclException} if they
   * failed.
   *
   * <p>A thread of its own completes the future, so its callbacks may block without holding up
   * later calls. They may also use the communicator, under the rule of one thread at a time.
   *
   * <p>Cancelling or completing the future, or interrupting a thread that waits for it, does not
   * affect the calls. Only {@link Communicator#abort} ends them early, since the peers take part.
   *
   * <p>JCCL cannot tell whether anyone looks at a future. So {@link Communicator#close} still
   * throws a failure that only a future has shown, unless the communicator was aborted.
   */
  public CompletableFuture<Void> toCompletableFuture() {
    return pending.newFuture();
  }
}

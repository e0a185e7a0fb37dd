package io.jccl;

import io.jccl.internal.session.PendingBatch;
import io.jccl.internal.trace.Trace;

/**
 * Calls that run in the background. Leave their memory alone until they have ended. If they fail
 * and nobody awaits them, the next call on the communicator throws, or else closing it does.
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
}

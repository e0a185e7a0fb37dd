package io.jccl;

import io.jccl.internal.engine.Trace;
import io.jccl.internal.runtime.Pending;

/** Calls that run in the background. Leave their buffers alone until they have ended. */
public final class Handle {
  private final Pending pending;
  private final Trace trace;

  Handle(Pending pending, Trace trace) {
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

package io.jccl.internal.session;

import io.jccl.internal.failure.Health;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** An asynchronous batch, from the caller's side. */
public final class PendingBatch {
  private final CompletableFuture<Void> end;
  private final Health health;

  PendingBatch(CompletableFuture<Void> end, Health health) {
    this.end = end;
    this.health = health;
  }

  /** Completes on the progress thread, which must not run a user's callbacks. */
  public CompletableFuture<Void> end() {
    return end;
  }

  public boolean isDone() {
    return end.isDone();
  }

  /** Throws the communicator's failure, from this thread, if the batch did not complete. */
  public void await() {
    health.countAwaiter(1);
    try {
      if (!awaitEnd()) {
        health.throwIfFailedOrCancelled();
      }
    } finally {
      health.countAwaiter(-1);
    }
  }

  /**
   * Returns whether the batch completed. Even an interrupt waits for its end, which it hastens: the
   * caller is about to reuse or free the buffers.
   */
  boolean awaitEnd() {
    try {
      end.get();
      return true;
    } catch (ExecutionException e) {
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      health.failIfCancelled();
      return end.handle((done, failure) -> failure == null).join();
    }
  }
}

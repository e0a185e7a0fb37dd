package io.jccl.internal.session;

import io.jccl.internal.failure.Health;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The caller's side of a batch of calls that runs on the communicator's progress thread. */
public final class PendingBatch {
  private final CompletableFuture<Void> end;
  private final Health health;

  PendingBatch(CompletableFuture<Void> end, Health health) {
    this.end = end;
    this.health = health;
  }

  /**
   * Returns a future for the user. The batch ends on the progress thread, which must not run a
   * user's callback: one that waited for a later call would wait for that very thread. A shared
   * pool would not do either, since ranks of one JVM may wait for each other in their callbacks.
   */
  public CompletableFuture<Void> newFuture() {
    if (end.isDone()) {
      return end.copy();
    }
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    return end.whenCompleteAsync(
        (done, failure) -> {},
        completion -> {
          Thread thread = new Thread(completion, "jccl-future");
          thread.setContextClassLoader(loader);
          thread.setDaemon(true);
          thread.start();
        });
  }

  public boolean isDone() {
    return end.isDone();
  }

  /**
   * Waits for the batch, and throws the communicator's failure on this thread if it did not
   * complete.
   */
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
   * Returns false if the batch still runs after the timeout, and otherwise acts as {@link
   * #await()}.
   */
  public boolean await(long timeoutNanos) {
    try {
      end.get(timeoutNanos, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException e) {
      // The wait below throws the failure, and records that the caller has seen it.
    }
    await();
    return true;
  }

  /**
   * Waits for the batch, and returns whether it completed. An interrupt fails the communicator but
   * still waits for the batch to end, because the caller is about to reuse or free the buffers.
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

package io.jccl.internal.session;

import io.jccl.internal.engine.CallBatch;
import io.jccl.internal.failure.Health;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.memory.Region;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs the batches of {@code Communicator.async} in order, on the communicator's <em>progress
 * thread</em>, which starts with the first batch.
 */
final class AsyncRunner {
  private final Consumer<CallBatch> engine;
  private final Health health;
  private final ExecutorService thread;
  private final Queue<Submitted> submitted = new ConcurrentLinkedQueue<>();
  private @Nullable PendingBatch latest;

  /** A batch that has yet to end. Whoever drops the batch or inspects its memory holds its lock. */
  private record Submitted(CallBatch batch, PendingBatch pending) {}

  AsyncRunner(Membership membership, Consumer<CallBatch> engine) {
    this.engine = engine;
    this.health = membership.health();
    this.thread =
        Executors.newSingleThreadExecutor(
            work -> membership.threads().newThread("progress-" + membership.rank(), work));
  }

  PendingBatch submit(CallBatch batch) {
    CompletableFuture<Void> end = new CompletableFuture<>();
    Submitted entry = new Submitted(batch, new PendingBatch(end, health));
    submitted.add(entry);
    latest = entry.pending();
    thread.execute(() -> run(entry, end));
    return entry.pending();
  }

  private void run(Submitted entry, CompletableFuture<Void> end) {
    health.setProgressThread(Thread.currentThread());
    try {
      try {
        engine.accept(entry.batch());
      } finally {
        synchronized (entry.batch()) {
          entry.batch().drop();
        }
        submitted.remove();
      }
      end.complete(null);
    } catch (RuntimeException | Error e) {
      health.noteUnattendedCall();
      end.completeExceptionally(e);
    }
  }

  /** Waits for the batches that conflict with a use of this memory. Any thread may call this. */
  void awaitBatchesOn(Region region, boolean writes) {
    for (Submitted entry : submitted) {
      boolean conflicts;
      synchronized (entry.batch()) {
        conflicts = entry.batch().conflictsWith(region, writes);
      }
      if (conflicts) {
        entry.pending().await();
      }
    }
  }

  /** Whether any batch has yet to end. Unlike {@link #isBusy}, any thread may call this. */
  boolean holdsMemory() {
    return !submitted.isEmpty();
  }

  boolean isBusy() {
    return latest != null && !latest.isDone();
  }

  /** Waits for all batches, after which the caller's thread may use the engine. */
  void drain() {
    if (latest != null) {
      latest.awaitEnd();
      latest = null;
    }
  }

  void close() {
    drain();
    thread.shutdown();
  }
}

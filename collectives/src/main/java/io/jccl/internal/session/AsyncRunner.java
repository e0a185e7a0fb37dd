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

/** Runs asynchronous batches in order, on a thread that starts with the first. */
final class AsyncRunner {
  private final Consumer<CallBatch> engine;
  private final Health health;
  private final ExecutorService thread;
  private final Queue<Submitted> submitted = new ConcurrentLinkedQueue<>();
  private @Nullable PendingBatch latest;

  /** The batch's lock keeps it from being dropped while another thread looks at its memory. */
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

  /** Awaits the batches that conflict with a use of this memory. Any thread may call it. */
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

  /** Unlike {@link #isBusy}, it may be asked by a thread that is in no call. */
  boolean holdsMemory() {
    return !submitted.isEmpty();
  }

  boolean isBusy() {
    return latest != null && !latest.isDone();
  }

  /** Returns once the engine is free for the caller's thread. */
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

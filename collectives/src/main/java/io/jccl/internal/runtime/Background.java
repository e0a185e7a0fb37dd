package io.jccl.internal.runtime;

import io.jccl.internal.engine.Batch;
import io.jccl.internal.engine.Health;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs asynchronous batches in order, on a thread that starts with the first. */
final class Background {
  private final Consumer<Batch> engine;
  private final Health health;
  private final ExecutorService thread;
  private @Nullable Pending latest;

  Background(Peers peers, Consumer<Batch> engine) {
    this.engine = engine;
    this.health = peers.health();
    this.thread =
        Executors.newSingleThreadExecutor(
            work -> peers.threads().newThread("progress-" + peers.rank(), work));
  }

  Pending submit(Batch batch) {
    Runnable work =
        () -> {
          health.setProgressThread(Thread.currentThread());
          try {
            engine.accept(batch);
          } finally {
            batch.drop();
          }
        };
    Pending pending = new Pending(CompletableFuture.runAsync(work, thread), health);
    latest = pending;
    return pending;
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

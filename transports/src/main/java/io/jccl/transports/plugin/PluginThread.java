package io.jccl.transports.plugin;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.jccl.spi.Pairing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.function.FailableLongSupplier;

/**
 * The thread that opens and winds down a communicator's plugin links. One thread opens them all,
 * because aws-ofi-nccl makes an endpoint, with its own queues and buffers, for each thread that
 * does. It also answers a peer that closes while this rank makes no call.
 */
final class PluginThread {
  /**
   * A {@link Pairing} has no callback for a peer's close notice, so the thread polls for it. The
   * peer waits for the answer as it closes, so this interval adds to the time that closing takes.
   */
  private static final long POLL_MILLIS = 10;

  private static final long CLOSING_POLL_NANOS = 200_000;

  /**
   * A peer that has not answered for this long is dead or frozen, so its links close as they are.
   */
  private static final Duration CLOSING_TIME = Duration.ofSeconds(2);

  private final ScheduledExecutorService executor;
  private final Queue<PluginLink> links = new ConcurrentLinkedQueue<>();

  @SuppressWarnings("FutureReturnValueIgnored") // The polling ends with the executor.
  PluginThread(Pairing first) {
    executor = Executors.newSingleThreadScheduledExecutor(work -> first.newThread("plugin", work));
    executor.scheduleWithFixedDelay(this::windDown, 0, POLL_MILLIS, MILLISECONDS);
  }

  /** Calls one of the plugin's functions on this thread. The function must not block. */
  long call(FailableLongSupplier<IOException> function) throws IOException {
    try {
      // This wait ignores interrupts, since nobody would close a comm that is made after it.
      return CompletableFuture.supplyAsync(() -> Failable.getAsLong(function), executor).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof UncheckedIOException io ? io.getCause() : new IOException(e);
    }
  }

  /** Winds the link down once its peer closes, and frees it in {@link #close}. */
  void watch(PluginLink link) {
    links.add(link);
  }

  private boolean windDown() {
    boolean isDone = true;
    for (PluginLink link : links) {
      isDone &= link.windDown();
    }
    return isDone;
  }

  /** Frees the links, which have all been closed, once their requests are done. */
  void close() {
    executor.shutdown();
    long endNanos = System.nanoTime() + CLOSING_TIME.toNanos();
    while (!windDown() && System.nanoTime() - endNanos < 0) {
      LockSupport.parkNanos(CLOSING_POLL_NANOS);
    }
    links.forEach(PluginLink::free);
  }
}

package io.jccl.internal.membership;

import io.jccl.internal.failure.Timeouts;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The few threads on which one rank opens all its links. They end when they have no work.
 *
 * <p>Opening a link blocks a thread at each end, so one pool for each rank could deadlock, with
 * every thread waiting for a peer whose threads are all taken. So there are two. The lower rank of
 * a pair <em>leads</em>, and the higher one <em>follows</em> only once the leader has begun. A
 * follower's peer thus always has a thread, so followers always end, and so do their leaders.
 */
final class OpeningThreads {
  private static final int THREADS_PER_POOL = 2;
  private static final long IDLE_MILLIS = 500;

  private final List<Thread> threads = new CopyOnWriteArrayList<>();
  private final ExecutorService leaders = newPool();
  private final ExecutorService followers = newPool();
  private final int rank;

  OpeningThreads(int rank) {
    this.rank = rank;
  }

  private ExecutorService newPool() {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            THREADS_PER_POOL,
            THREADS_PER_POOL,
            IDLE_MILLIS,
            TimeUnit.MILLISECONDS,
            new LinkedBlockingQueue<>(),
            this::newThread,
            new ThreadPoolExecutor.DiscardPolicy());
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  private Thread newThread(Runnable work) {
    Thread thread = new Thread(work, "jccl-links-" + rank);
    thread.setDaemon(true);
    threads.removeIf(earlier -> earlier.getState() == Thread.State.TERMINATED);
    threads.add(thread);
    return thread;
  }

  synchronized void lead(Runnable work) {
    leaders.execute(work);
  }

  /** Runs work that waits for no thread of a peer, or only for one that has begun to lead. */
  synchronized void follow(Runnable work) {
    followers.execute(work);
  }

  /** Interrupts the work in progress and waits for it. Work that has not begun is dropped. */
  void close() {
    synchronized (this) {
      leaders.shutdownNow();
      followers.shutdownNow();
    }
    Uninterruptibles.join(threads, Timeouts.FOR_EVER);
  }
}

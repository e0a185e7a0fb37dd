package io.jccl;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.exception.ExceptionUtils;

/**
 * Runs part of a communicator's call on a fresh stack while the caller waits. The thread inherits
 * the caller's context class loader, and is interrupted when the caller is.
 */
final class HelperThread implements AutoCloseable {
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final Communicator comm;
  private final Queue<Runnable> queue = new ConcurrentLinkedQueue<>();
  private final Thread thread;
  private volatile boolean closed;

  /** Starts the thread. A stack of 0 bytes stands for the JVM's default size. */
  HelperThread(Communicator comm, long stackBytes) {
    this.comm = comm;
    this.thread = new Thread(null, this::runQueue, "jccl-objects", stackBytes);
    thread.setDaemon(true);
    thread.start();
  }

  /**
   * Runs the queued work. The caller's stack may overflow anywhere in {@link #call}, even between
   * queuing the work and waking this thread, and an executor would then never wake up. So this loop
   * takes no lock, and polls the queue.
   */
  private void runQueue() {
    while (!closed) {
      Runnable work = queue.poll();
      if (work == null) {
        LockSupport.parkNanos(POLL_NANOS);
      } else {
        work.run();
      }
    }
  }

  /** Returns what the work returns, or throws what it throws. */
  <T> T call(Callable<T> work) {
    FutureTask<T> result = new FutureTask<>(work);
    queue.add(result);
    LockSupport.unpark(thread);
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return result.get(POLL_NANOS, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
          interrupted = true;
          thread.interrupt();
        } catch (TimeoutException e) {
          failIfDeadlocked();
        } catch (ExecutionException e) {
          throw ExceptionUtils.asRuntimeException(e.getCause());
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * Fails the communicator if the helper waits for a lock that the caller holds. That happens with
   * a synchronized collection, which locks itself to be serialized.
   */
  private void failIfDeadlocked() {
    ThreadInfo state = ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId());
    if (state != null && state.getLockOwnerId() == Thread.currentThread().getId()) {
      JcclException failure =
          new JcclException(
              "an object that nests too deeply for the caller's stack is serialized on another"
                  + " thread, which needs the lock of %s; make the call without holding that lock"
                      .formatted(state.getLockName()));
      comm.abort(failure);
      throw failure;
    }
  }

  @Override
  public void close() {
    closed = true;
    LockSupport.unpark(thread);
  }
}

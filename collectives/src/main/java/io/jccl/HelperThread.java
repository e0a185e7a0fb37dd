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

  /** A stack of 0 bytes stands for the JVM's default size. */
  HelperThread(Communicator comm, long stackBytes) {
    this.comm = comm;
    this.thread = new Thread(null, this::serve, "jccl-objects", stackBytes);
    thread.setDaemon(true);
    thread.start();
  }

  /**
   * The caller's stack may overflow at any point of {@link #call}. An executor would then miss its
   * wake-up for good, so this loop takes no lock and looks at the queue now and then by itself.
   */
  private void serve() {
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

  /** A synchronized collection locks itself to be serialized, and the caller may hold that lock. */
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

package io.jccl.training.internal.step;

import io.jccl.Communicator;
import io.jccl.Handle;
import io.jccl.JcclException;
import io.jccl.training.internal.step.Stopwatch.Activity;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Runs a step's collective calls in order. With overlap they run in the background while the
 * computation goes on, and otherwise each runs at once.
 */
final class StepCalls implements AutoCloseable {
  private final Communicator communicator;
  private final boolean overlap;
  private final Stopwatch time;
  private final Queue<Handle> pending = new ArrayDeque<>();
  private long started;

  StepCalls(Communicator communicator, boolean overlap, Stopwatch time) {
    this.communicator = communicator;
    this.overlap = overlap;
    this.time = time;
  }

  /** Starts the call, and returns its number for {@link #await}. */
  long start(Runnable call) {
    time.switchTo(Activity.COMMUNICATION);
    if (overlap) {
      pending.add(communicator.async(call));
    } else {
      call.run();
    }
    time.switchTo(Activity.COMPUTE);
    return ++started;
  }

  /** Waits for the call with this number, and so for all before it. */
  void await(long number) {
    time.switchTo(Activity.COMMUNICATION);
    while (started - pending.size() < number) {
      pending.remove().await();
    }
    time.switchTo(Activity.COMPUTE);
  }

  void awaitAll() {
    await(started);
  }

  /**
   * Waits for the calls that a failed step has left pending, as their buffers must outlive them.
   */
  @Override
  public void close() {
    for (Handle call : pending) {
      try {
        call.await();
      } catch (JcclException secondary) {
        // The step has already thrown the exception that the driver is to report.
      }
    }
  }
}

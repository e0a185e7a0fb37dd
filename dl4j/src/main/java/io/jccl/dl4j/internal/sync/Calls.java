package io.jccl.dl4j.internal.sync;

import io.jccl.Communicator;
import io.jccl.Handle;
import io.jccl.JcclException;
import io.jccl.dl4j.internal.train.Stopwatch;
import io.jccl.dl4j.internal.train.Stopwatch.Activity;
import java.util.ArrayDeque;
import java.util.Queue;

/** A step's collectives, in order: beside the computation, or else each at once. */
final class Calls implements AutoCloseable {
  private final Communicator communicator;
  private final boolean overlap;
  private final Stopwatch time;
  private final Queue<Handle> underWay = new ArrayDeque<>();
  private long started;

  Calls(Communicator communicator, boolean overlap, Stopwatch time) {
    this.communicator = communicator;
    this.overlap = overlap;
    this.time = time;
  }

  /** Returns a number for {@link #await}. */
  long start(Runnable call) {
    time.switchTo(Activity.COMMUNICATION);
    if (overlap) {
      underWay.add(communicator.async(call));
    } else {
      call.run();
    }
    time.switchTo(Activity.COMPUTE);
    return ++started;
  }

  /** Waits for the call with this number, and so for all before it. */
  void await(long number) {
    time.switchTo(Activity.COMMUNICATION);
    while (started - underWay.size() < number) {
      underWay.remove().await();
    }
    time.switchTo(Activity.COMPUTE);
  }

  void awaitAll() {
    await(started);
  }

  /** Calls are under way only if a step has thrown. Their arrays must outlive them. */
  @Override
  public void close() {
    for (Handle call : underWay) {
      try {
        call.await();
      } catch (JcclException echo) {
        // What the step threw is on its way to the driver.
      }
    }
  }
}

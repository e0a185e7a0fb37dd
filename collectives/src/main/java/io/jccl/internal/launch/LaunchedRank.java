package io.jccl.internal.launch;

import static java.util.Objects.requireNonNull;

import io.jccl.Communicator;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The life of one rank, which is the same on every {@link Cluster}: it joins, runs the body and
 * closes. If the body throws, the rank first reports the error and then aborts, so the driver has
 * the cause before any peer can fail because of it.
 */
public abstract class LaunchedRank implements RankContext {
  private @Nullable Communicator communicator;
  private boolean hasReported;

  /** Opens the communicator of all ranks. */
  protected abstract Communicator join() throws InterruptedException;

  /** Tells the driver why this rank fails. It is called at most once, and must not throw. */
  protected abstract void report(Throwable error);

  @Override
  public final Communicator communicator() {
    return requireNonNull(communicator);
  }

  /** Runs the rank on the calling thread. Whatever this throws has been reported. */
  public final <T, R> R run(RankBody<T, R> body, Iterator<T> input) throws Exception {
    List<R> result = new ArrayList<>(1);
    try {
      communicator = join();
      communicator.runAndClose(unused -> result.add(runBody(body, input)));
    } catch (Throwable error) {
      reportOnce(error);
      throw error;
    }
    return result.get(0);
  }

  private <T, R> R runBody(RankBody<T, R> body, Iterator<T> input) throws Exception {
    try {
      return body.run(this, input);
    } catch (Throwable error) {
      reportOnce(error);
      throw error;
    }
  }

  private void reportOnce(Throwable error) {
    if (!hasReported) {
      hasReported = true;
      report(error);
    }
  }
}

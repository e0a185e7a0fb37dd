package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.failure.MismatchException;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.log.Log;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs batches of calls on host memory, on the thread that asks. It polls the links until the batch
 * is done, and turns every way in which that can fail into the communicator's failure. One thread
 * at a time may use it.
 */
public final class HostEngine {

  /** How often a waiting rank asks its peers whether they are in the same call. */
  private static final long INQUIRY_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /** A wait that is shorter than this is not worth reporting to the communicator's listener. */
  private static final long MIN_TIMED_WAIT_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  /** A listener that is told, once for each wait, that the wait has outlasted the stall warning. */
  public interface StallListener {
    void onStall(long waitedNanos, String wait);
  }

  private final int rank;
  private final LinkSource links;
  private final Health health;
  private final CallHistory history;
  private final RunningBatch running;
  private final Backoff backoff;
  private Timeouts timeouts = new Timeouts(Timeouts.FOR_EVER, Timeouts.FOR_EVER, "");
  private StallListener stallListener = (waitedNanos, wait) -> {};

  public HostEngine(
      int rank,
      int ranks,
      double ranksPerCore,
      LinkSource links,
      Health health,
      CallHistory history,
      Log log) {
    this.rank = rank;
    this.links = links;
    this.backoff = Backoff.ofRank(ranksPerCore);
    this.health = health;
    this.history = history;
    this.running = new RunningBatch(rank, ranks, links, history, log);
  }

  /** Sets how long a call may go without progress, and who is told of a stall. */
  public void limitWaits(Timeouts newTimeouts, StallListener listener) {
    timeouts = newTimeouts;
    stallListener = listener;
  }

  public void setTimer(CallTimer timer) {
    running.setTimer(timer);
  }

  /**
   * Runs a batch to its end. Any failure is final for the communicator, because it leaves links in
   * the middle of a message.
   */
  public void run(CallBatch batch) {
    try {
      health.throwIfFailedOrCancelled();
      running.start(batch);
      advanceUntilDone();
    } catch (BrokenLinkException | RuntimeException | Error e) {
      throw fail(e);
    } finally {
      running.stop();
    }
  }

  /** Runs one collective, as {@link #run(CallBatch)} runs a batch that holds nothing else. */
  public void run(CollectiveCall call, Plan plan) {
    try {
      health.throwIfFailedOrCancelled();
      running.start(call, plan);
      advanceUntilDone();
    } catch (BrokenLinkException | RuntimeException | Error e) {
      throw fail(e);
    } finally {
      running.stop();
    }
  }

  private JcclException fail(Throwable thrown) {
    if (thrown instanceof BrokenLinkException broken) {
      return fail(explain(broken), broken.getCause());
    }
    if (thrown instanceof MismatchException mismatch) {
      return fail(history.explain(rank, mismatch), null);
    }
    if (thrown instanceof JcclException known) {
      return fail(Fault.of(known), known.getCause());
    }
    String text = "rank %s failed in %s: %s".formatted(rank, running.describe(), thrown);
    return fail(Fault.of(Reason.ABORTED, rank, text), thrown);
  }

  private JcclException fail(Fault fault, @Nullable Throwable cause) {
    // The peers are told of the fault before the zero-copy transfers are cancelled. Otherwise a
    // peer would report the cancelled transfer as the cause.
    health.fail(fault, cause);
    links.recallAll();
    return health.failed(fault, cause);
  }

  private void advanceUntilDone() throws BrokenLinkException {
    long seenNanos = 0;
    backoff.reset();
    while (true) {
      boolean advanced = running.advance();
      if (running.isDone()) {
        return;
      }
      health.throwIfFailedOrCancelled();
      if (advanced) {
        seenNanos = 0;
        backoff.reset();
        continue;
      }
      long waitedNanos = backoff.pause();
      if (waitedNanos - seenNanos > MIN_TIMED_WAIT_NANOS) {
        onWaited(seenNanos, waitedNanos);
        seenNanos = waitedNanos;
      }
      if (waitedNanos > 0) {
        links.awaitOpening();
      }
    }
  }

  /**
   * Acts on each threshold that the current wait passes between {@code fromNanos} and {@code
   * toNanos}: it asks the peers what call they are in, reports a stall, or times out.
   */
  private void onWaited(long fromNanos, long toNanos) {
    running.waited(toNanos - fromNanos);
    if (toNanos / INQUIRY_NANOS > fromNanos / INQUIRY_NANOS) {
      running.peersOfCall().stream().forEach(peer -> links.inquire(peer, history.inquiry()));
    }
    if (fromNanos <= timeouts.stallNanos() && toNanos > timeouts.stallNanos()) {
      stallListener.onStall(toNanos, timeouts.stalled(rank, running.describe(), awaitedPeers()));
    }
    if (toNanos > timeouts.limitNanos()) {
      throw timeouts.timedOut(rank, running.describe(), awaitedPeers()).toException();
    }
  }

  private String awaitedPeers() {
    return RankList.of(running.awaitedPeers());
  }

  private Fault explain(BrokenLinkException broken) {
    int peer = broken.peer;
    health.awaitExplanation(() -> links.hasLeft(peer));
    if (links.hasLeft(peer)) {
      return Fault.peerClosed(peer, rank, running.describe());
    }
    String text = "the link to rank %s broke while rank %s was in %s: %s";
    return Fault.of(
        Reason.LOST, peer, text.formatted(peer, rank, running.describe(), broken.getMessage()));
  }
}

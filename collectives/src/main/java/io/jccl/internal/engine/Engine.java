package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Patience;
import io.jccl.internal.bootstrap.RankList;
import io.jccl.internal.log.Log;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Drives calls to their end on the thread that asks. For one thread at a time. */
public final class Engine {

  /** How often a waiting rank asks its peers whether they are in the same call. */
  private static final long INQUIRY_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /** Shorter waits are not worth charging to a peer. */
  private static final long METERED_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  /** Hears, once per wait, that it has lasted long. */
  public interface StallListener {
    void onStall(long waitedNanos, String wait);
  }

  private final int rank;
  private final LinkSource links;
  private final Health health;
  private final History history;
  private final Progress progress;
  private final Backoff backoff = new Backoff();
  private Patience patience = new Patience(Patience.FOR_EVER, Patience.FOR_EVER, "");
  private StallListener stallListener = (waitedNanos, wait) -> {};

  public Engine(int rank, int ranks, LinkSource links, Health health, History history, Log log) {
    this.rank = rank;
    this.links = links;
    this.health = health;
    this.history = history;
    this.progress = new Progress(rank, ranks, links, history, log);
  }

  /** Limits each wait without progress. */
  public void limitWaits(Patience limits, StallListener listener) {
    patience = limits;
    stallListener = listener;
  }

  public void setMeter(Meter meter) {
    progress.setMeter(meter);
  }

  /** Any failure is the communicator's last: its links are left in the middle of a message. */
  public void run(Batch batch) {
    try {
      health.throwIfFailedOrCancelled();
      progress.start(batch);
      advanceUntilDone();
    } catch (BrokenLinkException e) {
      throw fail(explain(e), e.getCause());
    } catch (MismatchException e) {
      throw fail(history.explain(rank, e), null);
    } catch (JcclException e) {
      throw fail(
          Fault.of(e.reason(), e.rank().orElse(Fault.UNKNOWN), "" + e.getMessage()), e.getCause());
    } catch (RuntimeException | Error e) {
      String text = "rank %s failed in %s: %s".formatted(rank, progress.describe(), e);
      throw fail(Fault.of(Reason.ABORTED, rank, text), e);
    } finally {
      progress.stop();
    }
  }

  private JcclException fail(Fault fault, @Nullable Throwable cause) {
    // The cause first, so that no peer blames the recall.
    health.fail(fault, cause);
    links.recallAll();
    return health.failed(fault, cause);
  }

  private void advanceUntilDone() throws BrokenLinkException {
    long seenNanos = 0;
    backoff.reset();
    while (true) {
      boolean advanced = progress.advance();
      if (progress.isDone()) {
        return;
      }
      health.throwIfFailedOrCancelled();
      if (advanced) {
        seenNanos = 0;
        backoff.reset();
        continue;
      }
      long waitedNanos = backoff.pause();
      if (waitedNanos - seenNanos > METERED_NANOS) {
        onWaited(seenNanos, waitedNanos);
        seenNanos = waitedNanos;
      }
    }
  }

  /** The current wait has gone on from one length to another. */
  private void onWaited(long fromNanos, long toNanos) {
    progress.waited(toNanos - fromNanos);
    if (toNanos / INQUIRY_NANOS > fromNanos / INQUIRY_NANOS) {
      progress.peersOfCall().stream().forEach(peer -> links.inquire(peer, history.inquiry()));
    }
    if (fromNanos <= patience.stallNanos() && toNanos > patience.stallNanos()) {
      stallListener.onStall(
          toNanos,
          "rank %s is stalled in %s: it has waited %s"
              .formatted(rank, progress.describe(), describeWait(patience.stallNanos())));
    }
    if (toNanos > patience.limitNanos()) {
      String text =
          "rank %s timed out in %s: it waited %s. %s sets the limit"
              .formatted(
                  rank,
                  progress.describe(),
                  describeWait(patience.limitNanos()),
                  patience.setting());
      throw Fault.of(Reason.TIMEOUT, text).toException("", null);
    }
  }

  private String describeWait(long nanos) {
    return Patience.seconds(nanos) + " s for " + RankList.of(progress.awaitedPeers());
  }

  private Fault explain(BrokenLinkException broken) {
    int peer = broken.peer;
    health.awaitExplanation(() -> links.hasLeft(peer));
    if (links.hasLeft(peer)) {
      String text = "rank %s closed its communicator while rank %s needed it in %s";
      return Fault.of(Reason.ABORTED, peer, text.formatted(peer, rank, progress.describe()));
    }
    String text = "the link to rank %s broke while rank %s was in %s: %s";
    return Fault.of(
        Reason.LOST, peer, text.formatted(peer, rank, progress.describe(), broken.getMessage()));
  }
}

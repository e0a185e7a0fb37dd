package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.internal.log.Log;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Drives calls to their end on the thread that asks. For one thread at a time. */
public final class Engine {

  /** How often a waiting rank asks its peers whether they are in the same call. */
  private static final long INQUIRY_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final int rank;
  private final LinkSource links;
  private final Health health;
  private final History history;
  private final Progress progress;
  private final Backoff backoff = new Backoff();
  private Duration timeout = Duration.ZERO;
  private String timeoutSetting = "";
  private long timeoutNanos = Long.MAX_VALUE;

  public Engine(int rank, int ranks, LinkSource links, Health health, History history, Log log) {
    this.rank = rank;
    this.links = links;
    this.health = health;
    this.history = history;
    this.progress = new Progress(rank, ranks, links, history, log);
  }

  /** Limits each wait without progress. Zero waits for ever. */
  public void setTimeout(Duration limit, String setting) {
    timeout = limit;
    timeoutSetting = setting;
    timeoutNanos = limit.isZero() ? Long.MAX_VALUE : limit.toNanos();
  }

  /** Any failure is the communicator's last: its links are left in the middle of a message. */
  public void run(Batch batch) {
    try {
      health.throwIfFailedOrCancelled();
      progress.start(batch);
      advanceUntilDone();
    } catch (BrokenLinkException e) {
      links.recallAll();
      throw explain(e);
    } catch (JcclException e) {
      // The cause first, so that no peer blames the recall.
      JcclException first = health.failed(String.valueOf(e.getMessage()), e.getCause());
      links.recallAll();
      throw first;
    } catch (RuntimeException | Error e) {
      links.recallAll();
      throw health.failed("rank %s failed in %s: %s".formatted(rank, progress.describe(), e), e);
    } finally {
      progress.stop();
    }
  }

  private void advanceUntilDone() throws BrokenLinkException {
    long inquiries = 0;
    backoff.reset();
    while (true) {
      boolean advanced = progress.advance();
      if (progress.isDone()) {
        return;
      }
      health.throwIfFailedOrCancelled();
      if (advanced) {
        inquiries = 0;
        backoff.reset();
        continue;
      }
      long waitedNanos = backoff.pause();
      if (waitedNanos > timeoutNanos) {
        throw timedOut();
      }
      if (waitedNanos > (inquiries + 1) * INQUIRY_NANOS) {
        inquiries = waitedNanos / INQUIRY_NANOS;
        progress.peersOfCall().forEach(peer -> links.inquire(peer, history.inquiry()));
      }
    }
  }

  private JcclException timedOut() {
    return new JcclException(
        "rank %s timed out in %s: it waited %s s for %s. %s sets the limit"
            .formatted(
                rank,
                progress.describe(),
                timeout.toMillis() / 1e3,
                String.join(
                    ", ", progress.awaitedPeers().stream().map(peer -> "rank " + peer).toList()),
                timeoutSetting));
  }

  private JcclException explain(BrokenLinkException broken) {
    health.awaitExplanation(() -> links.hasLeft(broken.peer));
    String what =
        links.hasLeft(broken.peer)
            ? "rank %s closed its communicator while rank %s needed it in %s"
            : "the link to rank %s broke while rank %s was in %s";
    return health.failed(what.formatted(broken.peer, rank, progress.describe()), broken.getCause());
  }
}

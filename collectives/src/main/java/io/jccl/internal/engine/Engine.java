package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.internal.log.Log;
import io.jccl.internal.settings.DebugLevel;
import java.time.Duration;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Drives calls to their end on the thread that asks. For one thread at a time. */
public final class Engine {
  /** How long a broken link waits for the news of why, which names the guilty rank. */
  private static final long EXPLANATION_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final int rank;
  private final LinkSource links;
  private final Health health;
  private final Log log;
  private final Backoff backoff = new Backoff();
  private final long timeoutNanos;
  private long sequence;

  /** A {@code timeout} of zero waits for ever. */
  public Engine(
      int rank, LinkSource links, Health health, Log log, Duration timeout) {
    this.rank = rank;
    this.links = links;
    this.health = health;
    this.log = log;
    
    this.timeoutNanos = timeout.isZero() ? Long.MAX_VALUE : timeout.toNanos();
  }

  public void run(Plan plan, Call call) {
    plan.start(call, ++sequence);
    if (log.shows(DebugLevel.TRACE)) {
      log.print(DebugLevel.TRACE, plan.describe());
    }
    try {
      drive(plan);
    } finally {
      plan.stop();
    }
  }

  /** Any failure is the communicator's last: its links are left in the middle of a message. */
  private void drive(Work work) {
    try {
      advanceUntilDone(work);
    } catch (BrokenLinkException e) {
      links.recallAll();
      throw explain(e, work);
    } catch (JcclException e) {
      links.recallAll();
      throw health.failed(String.valueOf(e.getMessage()), e.getCause());
    } catch (RuntimeException | Error e) {
      links.recallAll();
      throw health.failed("rank %s failed in %s: %s".formatted(rank, work.describe(), e), e);
    }
  }

  private void advanceUntilDone(Work work) throws BrokenLinkException {
    backoff.reset();
    while (true) {
      health.throwIfFailedOrCancelled();
      boolean advanced = work.advance();
      if (work.isDone()) {
        return;
      }
      if (advanced) {
        backoff.reset();
      } else if (backoff.pause() > timeoutNanos) {
        throw timedOut(work);
      }
    }
  }

  private JcclException timedOut(Work work) {
    Set<Integer> peers = new TreeSet<>();
    work.addAwaitedPeers(peers);
    return new JcclException(
        "rank %s timed out in %s: it waited %s s for %s. HCCL_EXEC_TIMEOUT sets the limit"
            .formatted(
                rank,
                work.describe(),
                timeoutNanos / 1e9,
                String.join(", ", peers.stream().map(peer -> "rank " + peer).toList())));
  }

  private JcclException explain(BrokenLinkException broken, Work work) {
    long start = System.nanoTime();
    while (!health.hasFailed()
        && !links.hasLeft(broken.peer)
        && System.nanoTime() - start < EXPLANATION_NANOS) {
      LockSupport.parkNanos(1_000_000);
    }
    String what =
        links.hasLeft(broken.peer)
            ? "rank %s closed its communicator while rank %s needed it in %s"
            : "the link to rank %s broke while rank %s was in %s";
    return health.failed(what.formatted(broken.peer, rank, work.describe()), broken.getCause());
  }
}

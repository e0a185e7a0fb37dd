package io.jccl.internal.launch;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.UniqueId;
import io.jccl.internal.membership.Uninterruptibles;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One run of a {@link ThreadCluster}. The job's monitor guards all that its threads share. */
final class ThreadJob<T, R> {
  /** After a failure, the other ranks have this long to fail by themselves and report why. */
  private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** A body that ignores its interrupt cannot be stopped, so the wait for it has this limit. */
  private static final long STOP_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final ThreadCluster<T> cluster;
  private final UniqueId id;
  private final RankBody<T, R> body;
  private final Driver driver;
  private final List<ThreadRank> ranks;
  private final Queue<Object> events = new ArrayDeque<>();
  private @Nullable RankFailure firstCause;
  private long failedAtNanos;
  private volatile boolean stopping;

  ThreadJob(ThreadCluster<T> cluster, UniqueId id, RankBody<T, R> body, Driver driver) {
    this.cluster = cluster;
    this.id = id;
    this.body = body;
    this.driver = driver;
    this.ranks = IntStream.range(0, cluster.inputs().size()).mapToObj(ThreadRank::new).toList();
  }

  List<R> run() {
    try {
      ranks.forEach(rank -> rank.thread.start());
      for (Object event = nextEvent(); event != null; event = nextEvent()) {
        driver.onEvent(event);
      }
    } catch (InterruptedException e) {
      throw stopRanks(Cluster.cancelledBy(e));
    } catch (Throwable failure) {
      stopRanks(failure);
      throw failure;
    }
    // A rank's thread outlives its body by a moment.
    awaitThreads();
    return ranks.stream().map(rank -> rank.result).toList();
  }

  /** Returns null once all ranks have succeeded, and throws the first cause if one has failed. */
  private synchronized @Nullable Object nextEvent() throws InterruptedException {
    while (events.isEmpty() && !ranks.stream().allMatch(rank -> rank.hasEnded)) {
      long graceLeft = failedAtNanos + GRACE_NANOS - System.nanoTime();
      if (firstCause == null) {
        wait();
      } else if (graceLeft > 0) {
        TimeUnit.NANOSECONDS.timedWait(this, graceLeft);
      } else {
        break;
      }
    }
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    if (firstCause != null && events.isEmpty()) {
      throw firstCause.toException();
    }
    return events.poll();
  }

  /** Cancels the ranks, and adds to the failure the stack of each that does not stop. */
  private <E extends Throwable> E stopRanks(E failure) {
    stopping = true;
    ranks.forEach(rank -> rank.stop(failure));
    awaitThreads();
    for (ThreadRank rank : ranks) {
      if (rank.thread.isAlive()) {
        var stuck = new JcclException("rank " + rank.number + " ignores its interrupt, here");
        stuck.setStackTrace(rank.thread.getStackTrace());
        failure.addSuppressed(stuck);
      }
    }
    return failure;
  }

  private void awaitThreads() {
    Uninterruptibles.join(ranks.stream().map(rank -> rank.thread).toList(), STOP_NANOS);
  }

  private final class ThreadRank extends LaunchedRank {
    private final int number;
    private final Thread thread;
    private @Nullable R result;
    private volatile @Nullable Communicator joined;
    private boolean hasEnded;
    private int barriersReached;

    ThreadRank(int number) {
      this.number = number;
      thread = new Thread(this::runToEnd, "jccl-rank-" + number);
      thread.setDaemon(true);
    }

    private void runToEnd() {
      try {
        result = run((context, unused) -> start(), Collections.emptyIterator());
      } catch (Throwable reported) {
        // The other ranks would wait at the rendezvous for one that will never join.
        if (joined == null) {
          id.close();
        }
      } finally {
        synchronized (ThreadJob.this) {
          hasEnded = true;
          ThreadJob.this.notifyAll();
        }
      }
    }

    /**
     * Runs the body once all ranks have joined. Without that wait, a body that throws at once would
     * fail a slower rank that is still joining.
     */
    private R start() throws Exception {
      awaitOtherRanksInput();
      return body.run(this, cluster.inputs().get(number).iterator());
    }

    @Override
    protected Communicator join() {
      Communicator opened =
          Communicator.join(
              id.encode(), number, ranks.size(), cluster.optionsOfRank().apply(number));
      joined = opened;
      return opened;
    }

    @Override
    protected void report(Throwable error) {
      String heading = "rank %d of %d failed".formatted(number, ranks.size());
      RankFailure failure = RankFailure.of(number, heading, error, joined == null);
      synchronized (ThreadJob.this) {
        if (firstCause == null) {
          failedAtNanos = System.nanoTime();
        }
        firstCause = RankFailure.firstCause(firstCause, failure);
        ThreadJob.this.notifyAll();
      }
    }

    @Override
    public void awaitOtherRanksInput() {
      synchronized (ThreadJob.this) {
        barriersReached++;
        ThreadJob.this.notifyAll();
        for (ThreadRank other : ranks) {
          while (other.barriersReached < barriersReached) {
            awaitProgressOf(other);
          }
        }
      }
    }

    @SuppressWarnings("WaitNotInLoop") // The caller holds the monitor, and loops.
    private void awaitProgressOf(ThreadRank other) {
      if (other.hasEnded) {
        String text = "rank %d waited for rank %d, which has ended".formatted(number, other.number);
        throw new JcclException(Reason.ABORTED, other.number, text, null);
      }
      try {
        ThreadJob.this.wait();
      } catch (InterruptedException e) {
        throw Cluster.cancelledBy(e);
      }
    }

    /**
     * Drops the event once {@code GRACE_NANOS} have passed since a failure. The job throws only
     * when its queue is empty, so a rank that kept posting could otherwise delay that for ever.
     */
    @Override
    public void post(Serializable event) {
      synchronized (ThreadJob.this) {
        if (firstCause == null || System.nanoTime() - failedAtNanos < GRACE_NANOS) {
          events.add(event);
          ThreadJob.this.notifyAll();
        }
      }
    }

    @Override
    public @Nullable Object ask(List<?> question) {
      synchronized (ThreadJob.this) {
        return stopping ? null : driver.answer(question);
      }
    }

    /** Interrupts the rank, and aborts its communicator in case the body swallows the interrupt. */
    private void stop(Throwable cause) {
      if (thread.isAlive()) {
        Optional.ofNullable(joined).ifPresent(comm -> comm.abort(cause));
        thread.interrupt();
      }
    }

    @Override
    public Settings settings() {
      return Settings.resolve(cluster.optionsOfRank().apply(number), Launcher.NONE);
    }

    @Override
    public String host() {
      return HostIdentity.machineName();
    }

    @Override
    public String executorId() {
      return Launcher.NONE.executorId();
    }

    @Override
    public int cores() {
      return Math.max(1, Runtime.getRuntime().availableProcessors() / ranks.size());
    }
  }
}

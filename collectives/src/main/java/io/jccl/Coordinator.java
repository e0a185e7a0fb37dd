package io.jccl;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.CoordinatorMessage;
import io.jccl.internal.bootstrap.CoordinatorNetwork;
import io.jccl.internal.bootstrap.CoordinatorNetwork.Connection;
import io.jccl.internal.elastic.Generations;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Decides which ranks are in an elastic job, which goes on as ranks are lost and come. One process
 * that outlives the job creates it, and hands {@link #encode} to each {@link ElasticRank}. No data
 * passes through it. Only ranks that reach it go on, so a cut network never leaves two jobs.
 */
public final class Coordinator implements AutoCloseable {
  private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /**
   * Decisions run on a thread of their own, since opening a rendezvous blocks, and the network
   * thread must not.
   */
  private final ScheduledThreadPoolExecutor decisions =
      new ScheduledThreadPoolExecutor(
          1, Coordinator::newThread, new ThreadPoolExecutor.DiscardPolicy());

  private final Generations generations;
  private final CoordinatorNetwork.Server server;

  @SuppressWarnings("FutureReturnValueIgnored") // The ticks end with the executor.
  private Coordinator(int minRanks, int maxRanks, Settings settings) {
    generations = new Generations(minRanks, maxRanks, settings, this::openRendezvous);
    server = Bootstrap.load().coordinatorNetwork().listen(settings, new RankMessages());
    decisions.scheduleWithFixedDelay(
        () -> decide(() -> generations.elapse(TICK_NANOS)),
        TICK_NANOS,
        TICK_NANOS,
        TimeUnit.NANOSECONDS);
  }

  /**
   * Listens on the interfaces that {@code MCCL_SOCKET_IFNAME} selects.
   *
   * @param minRanks a generation begins once there are so many. The job fails if it has fewer for
   *     {@code HCCL_CONNECT_TIMEOUT}, counted from when its first rank has come.
   * @param maxRanks further ranks wait as spares
   */
  public static Coordinator create(int minRanks, int maxRanks) {
    return create(minRanks, maxRanks, Map.of(), Launcher.NONE);
  }

  /** Takes settings as {@link Communicator#join(String, int, int, Map, Launcher)} does. */
  public static Coordinator create(
      int minRanks, int maxRanks, Map<String, String> options, Launcher launcher) {
    if (minRanks < 1 || maxRanks < minRanks) {
      throw new IllegalArgumentException(
          "minRanks must be from 1 to maxRanks, but they are %d and %d"
              .formatted(minRanks, maxRanks));
    }
    return new Coordinator(minRanks, maxRanks, Settings.resolve(options, launcher));
  }

  /** The string for {@link ElasticRank#run}. It holds the job's secret: keep it out of logs. */
  public String encode() {
    return server.id();
  }

  /**
   * Returns a future that completes when the job succeeds, or fails with its {@link JcclException}.
   */
  public CompletableFuture<Void> toCompletableFuture() {
    return generations.ended().copy();
  }

  /** Stops listening. If the job has not ended, it fails on every rank. */
  @Override
  public void close() {
    decisions.execute(
        () -> {
          generations.fail(Fault.of(Reason.CANCELLED, "the job's coordinator was closed"));
          server.close();
          decisions.shutdownNow();
        });
  }

  /**
   * Fails the job if a decision throws, as it does when no rendezvous can be opened. The ranks
   * would otherwise wait for ever.
   */
  private void decide(Runnable decision) {
    try {
      decision.run();
    } catch (RuntimeException e) {
      generations.fail(Fault.of(Reason.OTHER, "the job's coordinator failed: " + e));
    }
  }

  private Bootstrap.Rendezvous openRendezvous(int generation) {
    return server.openRendezvous(generation);
  }

  private static Thread newThread(Runnable work) {
    var thread = new Thread(work, "jccl-coordinator");
    thread.setDaemon(true);
    return thread;
  }

  private final class RankMessages implements CoordinatorNetwork.Receiver {
    @Override
    public void onMessage(Connection from, CoordinatorMessage message) {
      decisions.execute(() -> decide(() -> generations.onMessage(from, message)));
    }

    @Override
    public void onEnd(Connection connection, String how) {
      decisions.execute(() -> decide(() -> generations.onEnd(connection, how)));
    }
  }
}

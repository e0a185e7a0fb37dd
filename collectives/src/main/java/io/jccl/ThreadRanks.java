package io.jccl;

import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.ThreadCluster;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * Runs a function on several ranks that are threads of this process, so that a unit test needs no
 * cluster. The ranks have real communicators, and use no network but loopback.
 *
 * <pre>{@code
 * List<Integer> sums = ThreadRanks.of(3).run(comm -> {
 *   int[] sum = {comm.rank()};
 *   comm.allReduce(sum, ReduceOp.SUM);
 *   return sum[0];
 * });
 * }</pre>
 *
 * <p>A call that waits for another rank fails after 60 s, unless {@code HCCL_EXEC_TIMEOUT} is set.
 * Instances are immutable, and each can run any number of times.
 *
 * @param <T> the type of the ranks' rows
 */
public final class ThreadRanks<T> {
  private final List<? extends Iterable<T>> partitions;
  private final Map<String, String> options;

  /** What a rank computes with its communicator. */
  @FunctionalInterface
  public interface RankFunction<R> {
    /** Runs on the rank's own thread. */
    R call(Communicator comm) throws Exception;
  }

  /**
   * What a rank computes from its rows. This is the shape of a function for Spark's runner, so the
   * same lambda or method reference serves both.
   */
  @FunctionalInterface
  public interface RowsFunction<T, R> {
    /** Runs on the rank's own thread. */
    R call(Communicator comm, Iterator<T> rows) throws Exception;
  }

  private ThreadRanks(List<? extends Iterable<T>> partitions, Map<String, String> options) {
    this.partitions = partitions;
    this.options = options;
  }

  /** Prepares the given number of ranks, which get no rows. */
  public static ThreadRanks<Void> of(int ranks) {
    requireSome(ranks);
    return on(ThreadCluster.noInputs(ranks));
  }

  /** Prepares one rank for each partition. Rank r gets the rows of partition r. */
  public static <T> ThreadRanks<T> on(List<? extends Iterable<T>> partitions) {
    requireSome(partitions.size());
    return new ThreadRanks<>(List.copyOf(partitions), Map.of());
  }

  private static void requireSome(int ranks) {
    if (ranks < 1) {
      throw new IllegalArgumentException("ranks must be at least 1, but is " + ranks);
    }
  }

  /** Returns a copy in which a setting has a value that beats all other sources. */
  public ThreadRanks<T> option(String name, String value) {
    Map<String, String> more = new HashMap<>(options);
    more.put(name, value);
    return new ThreadRanks<>(partitions, Map.copyOf(more));
  }

  /** As {@link #run(RowsFunction)}, for a function that reads no rows. */
  public <R> List<R> run(RankFunction<R> function) {
    return run((comm, rows) -> function.call(comm));
  }

  /**
   * Calls the function on every rank, with an open communicator, and waits for the ranks' threads
   * to end. When a rank fails, the calls of the others throw, and any rank that still runs 2 s
   * later is interrupted. Interrupting the calling thread cancels all ranks. A rank that ignores
   * its interrupt for 10 s is left as a daemon thread, and its stack is added to the exception.
   *
   * @return the results in rank order, which may be null
   * @throws IllegalArgumentException if a setting is bad; no rank has started
   * @throws JcclException if a rank fails; what the first rank to fail threw, such as a failed
   *     assertion, is the cause
   */
  public <R> List<R> run(RowsFunction<T, R> function) {
    return new ThreadCluster<T>(partitions, optionsWithDefaults())
        .run((rank, rows) -> function.call(rank.communicator(), rows), Driver.NONE);
  }

  /**
   * Adds loopback and a 60 s timeout as defaults. Loopback overrides the environment too, since
   * that may name the interfaces of a cluster.
   */
  private Map<String, String> optionsWithDefaults() {
    Map<String, String> all = new HashMap<>(options);
    if (!Settings.of(options, Launcher.NONE).isGiven(SettingsTable.SOCKET_IFNAME)) {
      all.put(SettingsTable.SOCKET_IFNAME.name(), "=lo");
    }
    if (!Settings.resolve(options, Launcher.NONE).isGiven(SettingsTable.EXEC_TIMEOUT)) {
      all.put(SettingsTable.EXEC_TIMEOUT.name(), "60");
    }
    return all;
  }
}

package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.Cluster;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankBody;
import io.jccl.spark.internal.driver.JcclDriverPlugin;
import io.jccl.spark.internal.wire.JavaSerialization;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.slf4j.LoggerFactory;

/**
 * Runs ranks as the tasks of a Spark barrier stage, with one partition of the data for each. This
 * is the only class of the plugin's internals that other modules use. Each {@code with} method
 * returns a copy.
 */
public final class SparkCluster<T> implements Cluster<T> {
  private final Input<T> input;
  private final OptionalInt ranks;
  private final Map<String, String> options;
  private final boolean reproducible;
  private volatile boolean lastRunWasLost;

  private SparkCluster(
      Input<T> input, OptionalInt ranks, Map<String, String> options, boolean reproducible) {
    this.input = input;
    this.ranks = ranks;
    this.options = options;
    this.reproducible = reproducible;
  }

  private SparkCluster(Input<T> input) {
    this(input, OptionalInt.empty(), Map.of(), false);
  }

  public static <T> SparkCluster<T> on(Dataset<T> data) {
    return new SparkCluster<>(Input.of(data));
  }

  public static <T> SparkCluster<T> on(JavaRDD<T> data) {
    return new SparkCluster<>(Input.of(data));
  }

  /**
   * Returns a cluster whose input the caller computes from a Dataset.
   *
   * @param source gives the session and the resource profile; it is not read
   * @param rows gives the input. It is called on each run, after the cluster has been checked.
   * @param shuffled gives the same input, shuffled into so many partitions. It is called if {@code
   *     rows} has another number of partitions than there are ranks, or if Spark refuses its
   *     lineage in a barrier stage.
   */
  public static <T> SparkCluster<T> derivedFrom(
      Dataset<?> source, Supplier<JavaRDD<T>> rows, IntFunction<JavaRDD<T>> shuffled) {
    return new SparkCluster<>(Input.of(source, rows, (unused, size) -> shuffled.apply(size)));
  }

  /** Throws, with the fix, if the data is of Spark Connect. Call it before you use the data. */
  public static void refuseConnect(Dataset<?> data) {
    Input.contextOf(data);
  }

  /** Refuses to train if DL4J cannot load on the driver, or on an executor that has started. */
  public static void refuseSplitClassPath() {
    String problem = JcclDriverPlugin.loaded().layoutProblem().orElse(null);
    if (problem != null) {
      throw new IllegalStateException(problem);
    }
  }

  /** Returns the shuffled rows, with the resource profile that Spark would drop at the shuffle. */
  public static <T> JavaRDD<T> keepProfile(JavaRDD<?> before, JavaRDD<T> shuffled) {
    return Profiles.keep(before, shuffled);
  }

  /** Sets the number of ranks. Unless it is set, there is one rank for each partition. */
  public SparkCluster<T> withRanks(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("ranks must be at least 1, but is " + count);
    }
    return new SparkCluster<>(input, OptionalInt.of(count), options, reproducible);
  }

  /** Adds settings that override all other sources. */
  public SparkCluster<T> withOptions(Map<String, String> more) {
    Map<String, String> all = new HashMap<>(options);
    all.putAll(more);
    return new SparkCluster<>(input, ranks, Map.copyOf(all), reproducible);
  }

  /**
   * Makes reductions give the same bits wherever the ranks run, unless the user's settings already
   * choose how to reduce.
   */
  public SparkCluster<T> withReproducibleReductions() {
    return new SparkCluster<>(input, ranks, options, true);
  }

  /**
   * {@inheritDoc}
   *
   * <p>Results travel by Java serialization, since Kryo may be set to refuse their classes.
   */
  @Override
  @SuppressWarnings("unchecked") // The bytes are those of an R.
  public <R> List<R> run(RankBody<T, R> body, Driver driver) {
    return runWithSparkSerializer(
            (rank, rows) -> JavaSerialization.serialize(body.run(rank, rows)), driver)
        .stream()
        .map(bytes -> (R) JavaSerialization.deserialize(bytes))
        .toList();
  }

  /**
   * As {@link #run}, but the results travel as those of any task do, by {@code spark.serializer}.
   *
   * <p>A run that follows one that failed with {@link Reason#LOST} is a restart. If a node with
   * several executors has died, Spark discovers their missing shuffle files one executor at a time,
   * and fails the stage each time. Those failures all stem from the loss that caused the restart,
   * so a restart retries after each of them instead of throwing.
   */
  public <R> List<R> runWithSparkSerializer(RankBody<T, R> body, Driver driver) {
    boolean isRestart = lastRunWasLost;
    lastRunWasLost = false;
    Set<String> executorsWithLostFiles = new HashSet<>();
    while (true) {
      List<String> lostNow = new ArrayList<>();
      try {
        return new BarrierAttempt<>(input, ranks, options, reproducible, body, driver, lostNow::add)
            .run();
      } catch (JcclException e) {
        // A restart retries only if the shuffle files of a further executor were found missing. If
        // the same executor's files are lost twice, that is a new failure.
        if (!isRestart || !executorsWithLostFiles.addAll(lostNow)) {
          lastRunWasLost = e.reason() == Reason.LOST;
          throw e;
        }
        LoggerFactory.getLogger("io.jccl")
            .warn("The ranks start anew, once Spark has computed lost rows: {}", e.getMessage());
      } catch (InterruptedException e) {
        throw Cluster.cancelledBy(e);
      }
    }
  }
}

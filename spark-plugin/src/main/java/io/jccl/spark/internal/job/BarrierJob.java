package io.jccl.spark.internal.job;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.settings.Settings;
import io.jccl.spark.internal.driver.DriverHalf;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.driver.Responder;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.SparkSettings;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext$;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.scheduler.BarrierJobUnsupportedRDDChainException;
import scala.reflect.ClassTag;

/**
 * Checks the cluster, shapes the data into one partition per rank, and runs the stage.
 *
 * @param ranks empty for one rank per partition
 */
public record BarrierJob<T>(Input<T> input, OptionalInt ranks, Map<String, String> options) {

  public BarrierJob(Input<T> input) {
    this(input, OptionalInt.empty(), Map.of());
  }

  public BarrierJob<T> withRanks(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("ranks must be at least 1, but is " + count);
    }
    return new BarrierJob<>(input, OptionalInt.of(count), options);
  }

  public BarrierJob<T> withOption(String name, String value) {
    Map<String, String> more = new HashMap<>(options);
    more.put(name, value);
    return new BarrierJob<>(input, ranks, Map.copyOf(more));
  }

  /**
   * Runs the function on every rank, and returns the results in rank order.
   *
   * @param onReport gets, on the calling thread, what ranks give to {@link TaskRank#tellDriver}
   * @param responder answers what ranks give to {@link TaskRank#askDriver}
   */
  public <R> List<R> run(
      Function2<Communicator, Iterator<T>, R> function,
      Consumer<Object> onReport,
      Responder responder) {
    DriverHalf driver = DriverHalf.loaded();
    Preflight.refuseDynamicAllocation(input.spark());
    SparkSettings settings =
        SparkSettings.of(input.spark().getConf()).overriddenBy(input.session());
    Settings checked = settings.checkOnDriver(options);
    driver.executors().requireSameVersion();
    try (Inbox inbox = driver.inboxes().open(responder)) {
      int size = ranks.orElseGet(() -> Math.max(1, input.rows().get().getNumPartitions()));
      Preflight.awaitSlots(input.spark(), driver.executors(), size, checked);
      var task = new RankTask<>(function, options, settings, inbox.address());
      JavaRDD<T> rows = input.rows().get();
      if (rows.getNumPartitions() == size) {
        try {
          return new RunningStage(inbox, onReport).run(stageOf(rows, task));
        } catch (JcclException e) {
          // Spark refuses coalesce, union and the like, before any task. A shuffle hides them.
          if (!(e.getCause() instanceof BarrierJobUnsupportedRDDChainException)) {
            throw e;
          }
        }
      }
      return new RunningStage(inbox, onReport)
          .run(stageOf(input.shuffle().apply(rows, size), task));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new JcclException(
          Reason.CANCELLED, -1, "The job was cancelled, as its thread was interrupted", e);
    }
  }

  private static <T, R> JavaRDD<R> stageOf(JavaRDD<T> rows, RankTask<T, R> task) {
    ClassTag<R> anyClass = JavaSparkContext$.MODULE$.fakeClassTag();
    return rows.rdd().barrier().mapPartitions(task, false, anyClass).toJavaRDD();
  }
}

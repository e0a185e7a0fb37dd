package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankBody;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.driver.JcclDriverPlugin;
import io.jccl.spark.internal.wire.SparkSettings;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext$;
import org.apache.spark.scheduler.BarrierJobUnsupportedRDDChainException;
import scala.reflect.ClassTag;

/**
 * One start of a job's ranks. It checks the cluster, shapes the data into one partition per rank,
 * and runs the barrier stage. Each attempt has its own inbox, so it hears nothing from the ranks of
 * an earlier one.
 *
 * @param onLostFiles gets the executor whose shuffle files were lost, if that fails the attempt
 */
record BarrierAttempt<T, R>(
    Input<T> input,
    OptionalInt ranks,
    Map<String, String> options,
    boolean reproducible,
    RankBody<T, R> body,
    Driver driver,
    Consumer<String> onLostFiles) {
  List<R> run() throws InterruptedException {
    JcclDriverPlugin plugin = JcclDriverPlugin.loaded();
    Preflight.refuseDynamicAllocation(input.spark());
    SparkSettings settings =
        SparkSettings.of(input.spark().getConf()).overriddenBy(input.session());
    var slots = new SlotWait(input.spark(), plugin.executors(), settings.checkOnDriver(options));
    if (ranks.isPresent() && input.hasDefaultProfile()) {
      slots.await(ranks.getAsInt(), Profiles.defaultOf(input.spark()));
    } else {
      slots.awaitAnyExecutor();
    }
    JavaRDD<T> rows = input.rows().get();
    int size = ranks.orElseGet(() -> Math.max(1, rows.getNumPartitions()));
    try (Inbox inbox = plugin.inboxes().open(driver)) {
      var task = new RankTask<>(body, options, reproducible, settings, inbox.address());
      if (rows.getNumPartitions() == size) {
        try {
          return runStage(rows, task, slots, inbox);
        } catch (JcclException e) {
          // Spark refuses a barrier stage whose lineage has a coalesce, a union or the like, before
          // any task starts. The shuffle below moves those operations into an earlier stage.
          if (!(e.getCause() instanceof BarrierJobUnsupportedRDDChainException)) {
            throw e;
          }
        }
      }
      slots.await(size, Profiles.of(rows.rdd()));
      return runStage(Profiles.keep(rows, input.shuffle().apply(rows, size)), task, slots, inbox);
    }
  }

  /** Executors may have gone while the query's shuffles ran, so the slots are checked again. */
  private List<R> runStage(JavaRDD<T> rows, RankTask<T, R> task, SlotWait slots, Inbox inbox)
      throws InterruptedException {
    slots.await(rows.getNumPartitions(), Profiles.of(rows.rdd()));
    ClassTag<R> anyClass = JavaSparkContext$.MODULE$.fakeClassTag();
    var stage = new RunningStage(inbox, driver, slots, onLostFiles);
    return stage.run(rows.rdd().barrier().mapPartitions(task, false, anyClass).toJavaRDD());
  }
}

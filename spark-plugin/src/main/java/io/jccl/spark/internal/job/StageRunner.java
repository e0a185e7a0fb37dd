package io.jccl.spark.internal.job;

import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankBody;
import io.jccl.spark.internal.driver.DriverService;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.ui.JobDescription;
import io.jccl.spark.internal.ui.JobMonitor;
import io.jccl.spark.internal.wire.SparkSettings;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext$;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import scala.reflect.ClassTag;

/** Runs the stages of one job's ranks, each as a barrier stage or as a {@link Gang}. */
final class StageRunner<T> implements AutoCloseable {
  /**
   * What one stage runs, and who hears of it.
   *
   * @param onLostFiles gets the executor whose shuffle files were lost, if that fails the stage
   */
  record Work<T, R>(
      RankBody<T, R> body, Driver driver, SlotWait slotWait, Consumer<String> onLostFiles) {}

  private final SparkCluster<T> cluster;
  private final SparkSettings settings;
  private final DriverService service;
  private final JobMonitor monitor;
  private final JobDescription description;
  private final ExecutorRoster roster;

  /** Executors keep a job's state for as long as this inbox is open. */
  private final Inbox presence;

  private boolean mayHaveLeftAStageRunning;
  private Optional<String> reasonToHandOver = Optional.empty();

  StageRunner(
      SparkCluster<T> cluster,
      SparkSettings settings,
      JobMonitor monitor,
      JobDescription description,
      ExecutorRoster roster) {
    this.cluster = cluster;
    this.settings = settings;
    service = DriverService.of(cluster.input().spark());
    this.monitor = monitor;
    this.description = description;
    this.roster = roster;
    presence = service.inboxes().openForPresence();
  }

  /**
   * Runs a rank for each partition.
   *
   * @param watch is called often until the stage ends, and may throw to cancel it
   */
  <R> List<R> run(
      JavaRDD<T> rows, boolean isGang, Work<T, R> work, BiConsumer<StageEvents, Inbox> watch)
      throws InterruptedException {
    ResourceProfile profile = Profiles.of(rows.rdd());
    Gang.Submission<R> submission =
        givesWay -> {
          work.slotWait.expect(rows.getNumPartitions(), profile);
          return submit(rows, isGang, work, watch, givesWay);
        };
    return isGang
        ? Gang.run(profile, service, submission)
        : submission.run(events -> false).orElseThrow();
  }

  /** Each submission has its own inbox, so it hears nothing from the ranks of an earlier one. */
  private <R> Optional<List<R>> submit(
      JavaRDD<T> rows,
      boolean isGang,
      Work<T, R> work,
      BiConsumer<StageEvents, Inbox> watch,
      Predicate<StageEvents> givesWay)
      throws InterruptedException {
    try (Inbox inbox = service.inboxes().open(work.driver, monitor)) {
      var task =
          new RankTask<>(
              work.body,
              cluster.options(),
              cluster.isReproducible(),
              settings,
              inbox.address(),
              presence.address());
      ClassTag<R> anyClass = JavaSparkContext$.MODULE$.fakeClassTag();
      RDD<R> results =
          isGang
              ? rows.rdd().mapPartitions(task, false, anyClass)
              : rows.rdd().barrier().mapPartitions(task, false, anyClass);
      var stage =
          new RunningStage(
              inbox,
              event -> description.runAsUsersOwn(() -> work.driver.onEvent(event)),
              id -> follow(id, inbox),
              work.slotWait,
              work.onLostFiles,
              events -> watch.accept(events, inbox));
      try {
        return stage.run(results.toJavaRDD(), isGang, givesWay);
      } finally {
        mayHaveLeftAStageRunning |= stage.mayBeRunning();
        reasonToHandOver = inbox.reasonToHandOver();
        roster.record(stage.executorByRank(), inbox.areRanksAtWork());
      }
    }
  }

  private void follow(int stageId, Inbox inbox) {
    inbox.setStage(stageId);
    monitor.addStage(stageId);
    description.follow(stageId);
  }

  /** Returns why the last stage's ranks were asked to hand over, if they were. */
  Optional<String> reasonToHandOver() {
    return reasonToHandOver;
  }

  boolean mayHaveLeftAStageRunning() {
    return mayHaveLeftAStageRunning;
  }

  @Override
  public void close() {
    presence.close();
  }
}

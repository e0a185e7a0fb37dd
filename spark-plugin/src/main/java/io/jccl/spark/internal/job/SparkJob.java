package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.Cluster;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.NoRoomException;
import io.jccl.internal.launch.RankBody;
import io.jccl.spark.internal.driver.DriverService;
import io.jccl.spark.internal.job.ExecutorWatch.SlotsGone;
import io.jccl.spark.internal.job.StageRunner.Work;
import io.jccl.spark.internal.ui.JobDescription;
import io.jccl.spark.internal.ui.JobMonitor;
import io.jccl.spark.internal.wire.JavaSerialization;
import io.jccl.spark.internal.wire.SparkSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.BarrierJobUnsupportedRDDChainException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run or fit on a {@link SparkCluster}, with all its restarts. It starts the ranks as a barrier
 * stage or, where Spark allows none, as a {@link Gang}. A fit whose number of ranks is not fixed is
 * elastic: each of its stages has as many ranks as there are slots for.
 */
public final class SparkJob<T> implements Cluster<T> {
  private static final Logger LOG = LoggerFactory.getLogger("io.jccl");

  /** A job that has failed waits at most this long for the slots of its survivors. */
  private static final Duration SURVIVORS_SLOT_TIME = Duration.ofSeconds(5);

  private final SparkCluster<T> cluster;
  private final SparkContext spark;
  private final JobKind kind;
  private final SparkSettings settings;
  private final DriverService service;
  private final JobMonitor monitor;
  private final JobDescription description;
  private final ExecutorRoster roster;
  private final StageRunner<T> stages;
  private @Nullable PlacedInput<T> placed;

  /** This is the number of ranks in the last stage, or 0 before the first. */
  private int lastRanks;

  SparkJob(SparkCluster<T> cluster, JobKind kind) {
    this.cluster = cluster;
    this.kind = kind;
    spark = cluster.input().spark();
    settings = SparkSettings.of(spark.getConf()).overriddenBy(cluster.input().session());
    Preflight.check(cluster, kind, settings);
    service = DriverService.of(spark);
    description = new JobDescription(spark, kind.title(), kind.extent());
    monitor = service.newMonitor(description.text());
    roster = new ExecutorRoster(service.executors(), isElastic(), this::warn);
    stages = new StageRunner<>(cluster, settings, monitor, description, roster);
  }

  private void warn(String text) {
    LOG.warn(text);
    monitor.note(text);
  }

  @Override
  public boolean isElastic() {
    return kind.trains() && cluster.ranks().fixed().isEmpty();
  }

  <R> R perform(Function<SparkJob<T>, R> work) {
    try {
      description.apply();
      R result = work.apply(this);
      monitor.end(null);
      return result;
    } catch (Throwable failure) {
      monitor.end(failure.toString());
      throw failure;
    } finally {
      description.restore();
      stages.close();
      if (placed != null && !stages.mayHaveLeftAStageRunning()) {
        placed.removeShuffles();
      }
    }
  }

  /**
   * Shows in Spark's UI how far the job has come.
   *
   * @param state such as {@code epoch 3 of 20}
   * @param step counts the steps of all epochs
   */
  public void showProgress(String state, long step, double loss) {
    monitor.progress(state, step, loss);
    description.showState(state);
  }

  /**
   * {@inheritDoc}
   *
   * <p>Results travel by Java serialization, since Kryo may be set to refuse their classes.
   */
  @Override
  @SuppressWarnings("unchecked") // The bytes are those of an R.
  public <R> List<R> run(RankBody<T, R> body, Driver driver) {
    return runWithSparkSerializer(serializing(body), driver).stream()
        .map(bytes -> (R) JavaSerialization.deserialize(bytes))
        .toList();
  }

  private static <T> RankBody<T, byte[]> serializing(RankBody<T, ?> body) {
    return (rank, rows) -> JavaSerialization.serialize(body.run(rank, rows));
  }

  /**
   * As {@link #run}, but the results travel as those of any task do, by {@code spark.serializer}.
   *
   * <p>A run that follows one that failed with {@link Reason#LOST} is a restart. If a node with
   * several executors has died, Spark discovers their missing shuffle files one executor at a time,
   * and fails the stage each time. Those failures all stem from the loss that caused the restart,
   * so a restart retries after each of them instead of throwing. So does a run after a handover,
   * since an executor that leaves takes its files along.
   */
  <R> List<R> runWithSparkSerializer(RankBody<T, R> body, Driver driver) {
    boolean isRestart =
        cluster.lastRunWasLost().getAndSet(false) || stages.reasonToHandOver().isPresent();
    Set<String> executorsWithLostFiles = new HashSet<>();
    monitor.startRanks();
    while (true) {
      List<String> lostNow = new ArrayList<>();
      var work = new Work<>(body, driver, newSlotWait(), lostNow::add);
      try {
        return attempt(work);
      } catch (SlotsGone e) {
        LOG.info("Slots have gone before the ranks could start, so fewer start");
      } catch (JcclException e) {
        // A restart retries only if the shuffle files of a further executor were found missing. If
        // the same executor's files are lost twice, that is a new failure.
        if (isRestart && executorsWithLostFiles.addAll(lostNow)) {
          LOG.warn("The ranks start anew, once Spark has computed lost rows: {}", e.getMessage());
        } else if (!roster.turnAwayAfter(e, work.slotWait().slots(), leastRanks())) {
          cluster.lastRunWasLost().set(e.reason() == Reason.LOST);
          monitor.loseRanks(String.valueOf(e.getMessage()));
          throw e;
        }
      } catch (InterruptedException e) {
        throw Cluster.cancelledBy(e);
      }
    }
  }

  private SlotWait newSlotWait() {
    return new SlotWait(
        spark,
        service.executors(),
        settings.onDriver(cluster.options()),
        kind,
        roster::isTurnedAway);
  }

  private int leastRanks() {
    return cluster.ranks().least().orElse(1);
  }

  private <R> List<R> attempt(Work<T, R> work) throws InterruptedException {
    if (placed == null) {
      placed = new PlacedInput<>(cluster.input(), cluster.ranks(), kind, work.slotWait());
    }
    PlacedInput<T> input = placed;
    int least = isElastic() ? leastRanks() : input.fullSize();
    // Executors may have gone while the query's shuffles ran, so the slots are checked again.
    work.slotWait().await(least, Profiles.of(input.rows().rdd()));
    if (isElastic() && (lastRanks > 0 || !input.startsAtFullSize())) {
      RankLocations locations =
          roster.locateNextRanks(work.slotWait().slots(), least, input.fullSize());
      try {
        return runWatched(
            input.rowsFor(locations), /* isGang= */ true, least, input.fullSize(), work);
      } finally {
        if (!stages.mayHaveLeftAStageRunning()) {
          input.removeShufflesOfStage();
        }
      }
    }
    boolean isGang = DynamicAllocation.isOn(spark);
    try {
      return runWatched(input.rows(), isGang, least, input.fullSize(), work);
    } catch (JcclException e) {
      // Spark refuses a barrier stage whose lineage has a coalesce, a union or the like, before any
      // task starts. A shuffle moves those operations into an earlier stage.
      if (!(e.getCause() instanceof BarrierJobUnsupportedRDDChainException)) {
        throw e;
      }
      input.shuffle();
      return runWatched(input.rows(), isGang, least, input.fullSize(), work);
    }
  }

  private <R> List<R> runWatched(
      JavaRDD<T> rows, boolean isGang, int least, int most, Work<T, R> work)
      throws InterruptedException {
    int ranks = rows.getNumPartitions();
    Optional<String> reason = stages.reasonToHandOver();
    if (lastRanks > 0 && (ranks != lastRanks || reason.isPresent())) {
      monitor.changeRanks(
          "The ranks go from %d to %d%s"
              .formatted(lastRanks, ranks, reason.map(": "::concat).orElse("")));
    }
    lastRanks = ranks;
    var size = new ExecutorWatch.Size(ranks, least, most);
    try (var watch =
        new ExecutorWatch(spark, service.executors(), work.slotWait().slots(), roster, size)) {
      return stages.run(rows, isGang, work, watch::check);
    }
  }

  @Override
  public void runOnSurvivors(RankBody<T, ?> body, Driver driver) {
    if (placed == null) {
      return;
    }
    SlotWait slotWait = newSlotWait();
    slotWait.expect(1, Profiles.of(placed.rows().rdd()));
    RankLocations survivors = roster.survivors(slotWait.slots());
    if (survivors.ranks() == 0) {
      return;
    }
    JavaRDD<T> nothing =
        JavaSparkContext.fromSparkContext(spark).parallelize(List.of(), survivors.ranks());
    long end = System.nanoTime() + SURVIVORS_SLOT_TIME.toNanos();
    try {
      stages.run(
          survivors.arrange(Profiles.keep(placed.rows(), nothing)),
          /* isGang= */ true,
          new Work<>(serializing(body), driver, slotWait, executor -> {}),
          (stage, inbox) -> {
            if (!stage.isLaunched() && System.nanoTime() - end > 0) {
              throw new NoRoomException(
                  "The executors that hold the latest state have no free slot");
            }
          });
    } catch (InterruptedException e) {
      throw Cluster.cancelledBy(e);
    }
  }
}

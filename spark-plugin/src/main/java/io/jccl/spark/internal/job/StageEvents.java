package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.DriverService;
import io.jccl.spark.internal.wire.ScalaSeqs;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.apache.spark.ExceptionFailure;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.FetchFailed;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.storage.RDDInfo;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Listens to Spark for what no rank can report about a stage: that not all its tasks have been
 * launched yet, that one has failed, or that an executor is lost. Retries and speculative copies
 * are no ranks, and do not count.
 */
final class StageEvents extends SparkListener implements AutoCloseable {
  /**
   * Listeners hear of a failure a moment after the job's caller does, so the caller waits this long
   * for them.
   */
  private static final Duration EVENT_DELAY = Duration.ofSeconds(2);

  private final SparkContext spark;
  private final int rddId;
  private final IntConsumer onStage;
  private final CountDownLatch stageEnded = new CountDownLatch(1);
  private volatile int stageId = -1;
  private volatile int ranks;
  private volatile long submittedAtNanos;
  private final Map<Integer, String> executorByRank = new ConcurrentHashMap<>();
  private volatile @Nullable SparkException taskFailure;
  private volatile @Nullable ExecutorLoss firstLoss;

  private StageEvents(RDD<?> stage, IntConsumer onStage) {
    this.onStage = onStage;
    spark = stage.context();
    rddId = stage.id();
  }

  /** {@code onStage} gets the stage's id, on the thread of Spark's events. */
  static StageEvents watch(RDD<?> stage, IntConsumer onStage) {
    var watcher = new StageEvents(stage, onStage);
    stage.context().listenerBus().addToQueue(watcher, DriverService.EVENT_QUEUE);
    return watcher;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    StageInfo stage = event.stageInfo();
    // Spark lists a stage's final RDD first.
    if (stageId < 0 && ScalaSeqs.call(RDDInfo.class, stage, "rddInfos").get(0).id() == rddId) {
      submittedAtNanos = System.nanoTime();
      ranks = stage.numTasks();
      stageId = stage.stageId();
      DynamicAllocation.requestSlotsForAll(spark, stageId, ranks);
      onStage.accept(stageId);
    }
  }

  /** Returns a negative number while Spark is still computing the stage's input. */
  int stageId() {
    return stageId;
  }

  private boolean isRank(int taskStageId, int stageAttempt, TaskInfo task) {
    return taskStageId == stageId && stageAttempt == 0 && task.attemptNumber() == 0;
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    if (isRank(event.stageId(), event.stageAttemptId(), event.taskInfo())) {
      executorByRank.put(event.taskInfo().index(), event.taskInfo().executorId());
    }
  }

  /** Returns the executor of each rank that has been launched. */
  Map<Integer, String> executorByRank() {
    return Map.copyOf(executorByRank);
  }

  boolean isLaunched() {
    return stageId >= 0 && executorByRank.size() == ranks;
  }

  boolean isPartlyLaunched() {
    return !executorByRank.isEmpty() && !isLaunched();
  }

  /**
   * Returns the time since Spark finished computing the stage's input, or nothing if it is still
   * doing so.
   */
  Optional<Duration> sinceSubmission() {
    return stageId < 0
        ? Optional.empty()
        : Optional.of(Duration.ofNanos(System.nanoTime() - submittedAtNanos));
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    // After any task's failure to fetch, Spark launches no more tasks of the stage.
    boolean counts =
        isRank(event.stageId(), event.stageAttemptId(), event.taskInfo())
            || (event.stageId() == stageId && event.reason() instanceof FetchFailed);
    if (!counts || !(event.reason() instanceof TaskFailedReason reason)) {
      return;
    }
    if (firstLoss == null
        && (reason instanceof ExecutorLostFailure || reason instanceof FetchFailed)) {
      firstLoss = ExecutorLoss.of(reason, event.taskInfo(), ranks);
    }
    if (taskFailure == null) {
      Option<Throwable> thrown =
          reason instanceof ExceptionFailure failure ? failure.exception() : Option.empty();
      String text =
          "The task of rank %d failed on executor %s: %s"
              .formatted(
                  event.taskInfo().index(), event.taskInfo().executorId(), reason.toErrorString());
      taskFailure = new SparkException(text, thrown.isEmpty() ? null : thrown.get());
    }
  }

  /** Returns Spark's account of the first rank whose task has failed or was killed. */
  Optional<SparkException> taskFailure() {
    return Optional.ofNullable(taskFailure);
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    if (event.stageInfo().stageId() == stageId) {
      stageEnded.countDown();
    }
  }

  /** Returns the first loss, if there was one. Call it once the job has failed. */
  Optional<ExecutorLoss> loss() throws InterruptedException {
    stageEnded.await(EVENT_DELAY.toNanos(), TimeUnit.NANOSECONDS);
    return Optional.ofNullable(firstLoss);
  }

  @Override
  public void close() {
    spark.removeSparkListener(this);
  }
}

package io.jccl.spark.internal.job;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.FetchFailed;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.storage.RDDInfo;
import org.jspecify.annotations.Nullable;
import scala.collection.Seq;

/**
 * Listens to Spark for what no rank can report about a stage: that it has not been launched yet, or
 * that an executor is lost.
 */
final class StageEvents extends SparkListener implements AutoCloseable {
  /**
   * Listeners hear of a failure a moment after the job's caller does, so the caller waits this long
   * for them.
   */
  private static final Duration EVENT_DELAY = Duration.ofSeconds(2);

  private final SparkContext spark;
  private final int rddId;
  private final CountDownLatch stageEnded = new CountDownLatch(1);
  private volatile int stageId = -1;
  private volatile int ranks;
  private volatile long submittedAtNanos;
  private volatile boolean launched;
  private volatile @Nullable ExecutorLoss first;

  private StageEvents(RDD<?> stage) {
    spark = stage.context();
    rddId = stage.id();
  }

  static StageEvents watch(RDD<?> stage) {
    var watcher = new StageEvents(stage);
    stage.context().addSparkListener(watcher);
    return watcher;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    if (rddOf(event.stageInfo()).id() == rddId) {
      submittedAtNanos = System.nanoTime();
      stageId = event.stageInfo().stageId();
      ranks = event.stageInfo().numTasks();
    }
  }

  /**
   * Returns the stage's final RDD, which Spark lists first. The call is reflective, since its
   * return type, Seq, is a different class in Scala 2.12 and 2.13.
   */
  private static RDDInfo rddOf(StageInfo stage) {
    try {
      return (RDDInfo) ((Seq<?>) StageInfo.class.getMethod("rddInfos").invoke(stage)).head();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    if (event.stageId() == stageId) {
      launched = true;
    }
  }

  boolean isLaunched() {
    return launched;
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
    boolean isLoss =
        event.reason() instanceof ExecutorLostFailure || event.reason() instanceof FetchFailed;
    if (event.stageId() == stageId && isLoss && first == null) {
      first = ExecutorLoss.of((TaskFailedReason) event.reason(), event.taskInfo(), ranks);
    }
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
    return Optional.ofNullable(first);
  }

  @Override
  public void close() {
    spark.removeSparkListener(this);
  }
}

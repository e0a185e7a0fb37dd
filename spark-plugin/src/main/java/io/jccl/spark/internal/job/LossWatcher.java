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
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.storage.RDDInfo;
import org.jspecify.annotations.Nullable;
import scala.collection.Seq;

/** Hears from Spark of the ranks of one stage that are lost, and so can send no letter. */
final class LossWatcher extends SparkListener implements AutoCloseable {
  /** Listeners hear of a failure a moment after the job's caller. */
  private static final Duration EVENT_DELAY = Duration.ofSeconds(2);

  /** The rank is negative if it was one of the input's executors that went. */
  record Loss(int rank, String text) {
    static Loss of(TaskFailedReason reason, TaskInfo task, int ranks) {
      String why = reason.toErrorString().lines().findFirst().orElse("");
      if (reason instanceof FetchFailed) {
        String text =
            "rank %d of %d cannot fetch its rows, as the executor that held them is lost: %s";
        return new Loss(-1, text.formatted(task.index(), ranks, why));
      }
      String text = "rank %d of %d was lost on executor %s (%s): %s";
      return new Loss(
          task.index(), text.formatted(task.index(), ranks, task.executorId(), task.host(), why));
    }
  }

  private final SparkContext spark;
  private final int rddId;
  private final CountDownLatch stageEnded = new CountDownLatch(1);
  private volatile int stageId = -1;
  private volatile int ranks;
  private volatile @Nullable Loss first;

  private LossWatcher(RDD<?> stage) {
    spark = stage.context();
    rddId = stage.id();
  }

  static LossWatcher watch(RDD<?> stage) {
    var watcher = new LossWatcher(stage);
    stage.context().addSparkListener(watcher);
    return watcher;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    if (rddOf(event.stageInfo()).id() == rddId) {
      stageId = event.stageInfo().stageId();
      ranks = event.stageInfo().numTasks();
    }
  }

  /** A stage's own comes first. By reflection, as Scala 2.13 returns another Seq than 2.12. */
  private static RDDInfo rddOf(StageInfo stage) {
    try {
      return (RDDInfo) ((Seq<?>) StageInfo.class.getMethod("rddInfos").invoke(stage)).head();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    boolean isLoss =
        event.reason() instanceof ExecutorLostFailure || event.reason() instanceof FetchFailed;
    if (event.stageId() == stageId && isLoss && first == null) {
      first = Loss.of((TaskFailedReason) event.reason(), event.taskInfo(), ranks);
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    if (event.stageInfo().stageId() == stageId) {
      stageEnded.countDown();
    }
  }

  /** Once the job has failed. */
  Optional<Loss> loss() throws InterruptedException {
    stageEnded.await(EVENT_DELAY.toNanos(), TimeUnit.NANOSECONDS);
    return Optional.ofNullable(first);
  }

  @Override
  public void close() {
    spark.removeSparkListener(this);
  }
}

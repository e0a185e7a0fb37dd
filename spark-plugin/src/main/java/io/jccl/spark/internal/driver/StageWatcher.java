package io.jccl.spark.internal.driver;

import java.util.HashSet;
import java.util.Set;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;

/** Tells the rendezvous which tasks and stages have ended. Spark calls it from one thread. */
final class StageWatcher extends SparkListener {
  private final StageRendezvous rendezvous;
  private final Set<StageAttempt> running = new HashSet<>();

  StageWatcher(StageRendezvous rendezvous) {
    this.rendezvous = rendezvous;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    running.add(attemptOf(event.stageInfo()));
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    StageAttempt stage = attemptOf(event.stageInfo());
    running.remove(stage);
    rendezvous.forget(stage);
  }

  /**
   * Marks a successful task as ended, or drops the state of a stage that is no longer running. The
   * tasks of a failed stage outlive it, and their requests may have made the rendezvous track that
   * stage again.
   */
  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    var stage = new StageAttempt(event.stageId(), event.stageAttemptId());
    if (!running.contains(stage)) {
      rendezvous.forget(stage);
    } else if (event.taskInfo().successful()) {
      rendezvous.markEnded(stage, event.taskInfo().partitionId());
    }
  }

  private static StageAttempt attemptOf(StageInfo info) {
    return new StageAttempt(info.stageId(), info.attemptNumber());
  }
}

package io.jccl.spark.internal.job;

import java.util.Optional;
import org.apache.spark.FetchFailed;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.scheduler.TaskInfo;

/**
 * Spark's report that an executor is lost: either one that ran a rank, or one that held shuffle
 * files that a rank reads.
 *
 * @param rank the lost rank, or negative if shuffle files were lost
 * @param executorWithLostFiles the executor that wrote the lost shuffle files, or empty if a rank
 *     was lost
 */
record ExecutorLoss(int rank, String text, Optional<String> executorWithLostFiles) {
  static ExecutorLoss of(TaskFailedReason reason, TaskInfo task, int ranks) {
    String why = reason.toErrorString().lines().findFirst().orElse("");
    if (reason instanceof FetchFailed fetch) {
      String text =
          "rank %d of %d cannot fetch its rows, as the executor that held them is lost: %s";
      // Spark gives no address for files that it already knew to be lost.
      String holder = fetch.bmAddress() == null ? "unknown" : fetch.bmAddress().executorId();
      return new ExecutorLoss(-1, text.formatted(task.index(), ranks, why), Optional.of(holder));
    }
    String text = "rank %d of %d was lost on executor %s (%s): %s";
    return new ExecutorLoss(
        task.index(),
        text.formatted(task.index(), ranks, task.executorId(), task.host(), why),
        Optional.empty());
  }
}

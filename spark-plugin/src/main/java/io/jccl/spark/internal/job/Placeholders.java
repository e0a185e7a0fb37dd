package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.DriverService;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.executor.DriverLink;
import io.jccl.spark.internal.executor.TaskPoll;
import java.time.Duration;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.resource.ResourceProfile;

/**
 * A job whose tasks do nothing but wait, so that dynamic allocation asks for executors. Closing it
 * cancels the tasks that are left.
 */
final class Placeholders implements AutoCloseable {
  /**
   * Tasks that are still pending this long after their release wait for slots that other jobs hold,
   * so they are not waited for.
   */
  private static final Duration END_TIME = Duration.ofSeconds(3);

  private final SparkContext spark;
  private final Inbox inbox;
  private final StageEvents events;
  private final JavaFutureAction<Void> job;

  /**
   * This function is a record and not a lambda, so that an executor that lacks JCCL's jar names the
   * missing class.
   */
  private record Waiting(String inboxAddress) implements VoidFunction<Iterator<Object>> {
    @Override
    public void call(Iterator<Object> none) {
      var poll = new TaskPoll(TaskContext.get());
      while (!poll.isCancelled() && DriverLink.isOpen(inboxAddress)) {
        poll.pause();
      }
    }
  }

  Placeholders(SparkContext spark, ResourceProfile profile, int tasks) {
    this.spark = spark;
    JavaRDD<Object> empty = JavaSparkContext.fromSparkContext(spark).parallelize(List.of(), tasks);
    if (!Profiles.isDefault(profile)) {
      empty = empty.withResources(profile);
    }
    inbox = DriverService.of(spark).inboxes().openForPresence();
    events = StageEvents.watch(empty.rdd(), stageId -> {});
    job = empty.foreachPartitionAsync(new Waiting(inbox.address()));
  }

  /** Throws if the tasks have failed or were cancelled, as they are with their job group. */
  void throwIfFailed() throws InterruptedException {
    try {
      if (job.isDone()) {
        job.get();
      }
    } catch (ExecutionException e) {
      throw RunningStage.explainWithoutRanks(e.getCause() == null ? e : e.getCause(), spark.conf());
    }
  }

  /** Returns the executor of each task that has started, or nothing once one of them has failed. */
  Optional<Collection<String>> executors() {
    return events.taskFailure().isPresent()
        ? Optional.empty()
        : Optional.of(events.executorByRank().values());
  }

  /** Ends the tasks, and throws if the job was cancelled meanwhile. */
  void release() throws InterruptedException {
    inbox.close();
    long end = System.nanoTime() + END_TIME.toNanos();
    while (!job.isDone() && System.nanoTime() - end < 0) {
      Thread.sleep(5);
    }
    throwIfFailed();
  }

  @Override
  public void close() {
    inbox.close();
    RunningStage.cancel(job);
    events.close();
  }
}

package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.Driver;
import io.jccl.internal.launch.RankFailure;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.driver.MissingJars;
import io.jccl.spark.internal.wire.JavaSerialization;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.BarrierJobAllocationFailed;
import org.jspecify.annotations.Nullable;

/** Waits for a barrier stage, and makes one exception of all that its ranks and Spark report. */
final class RunningStage {
  private static final Duration POLL = Duration.ofMillis(5);
  private static final Duration SLOT_CHECK_INTERVAL = Duration.ofMillis(100);

  /**
   * Spark may report a lost executor before the surviving ranks have sent their failure reports,
   * which list each rank's last call. The driver waits this long for such a report.
   */
  private static final Duration SURVIVORS_DELAY = Duration.ofMillis(1_500);

  private final Inbox inbox;
  private final Driver driver;
  private final SlotWait slots;
  private final Consumer<String> onLostFiles;
  private @Nullable RankFailure first;

  private long slotsCheckedAtNanos = System.nanoTime();

  /**
   * {@code onLostFiles} gets the executor whose shuffle files were lost, if that fails the stage.
   */
  RunningStage(Inbox inbox, Driver driver, SlotWait slots, Consumer<String> onLostFiles) {
    this.inbox = inbox;
    this.driver = driver;
    this.slots = slots;
    this.onLostFiles = onLostFiles;
  }

  <R> List<R> run(JavaRDD<R> stage) throws InterruptedException {
    try (StageEvents events = StageEvents.watch(stage.rdd())) {
      Future<List<R>> job = stage.collectAsync();
      try {
        // A task's messages arrive before it ends, so an empty inbox after the job's end is final.
        for (boolean more = true; more; ) {
          boolean done = job.isDone();
          more = readMessage(done ? Duration.ZERO : POLL) || !done;
          if (!done && !events.isLaunched()) {
            checkSlots(events);
          }
        }
        return job.get();
      } catch (ExecutionException e) {
        throw explain(e.getCause() == null ? e : e.getCause(), events, stage.context().getConf());
      } finally {
        job.cancel(true);
      }
    }
  }

  private void checkSlots(StageEvents events) {
    if (System.nanoTime() - slotsCheckedAtNanos > SLOT_CHECK_INTERVAL.toNanos()) {
      slotsCheckedAtNanos = System.nanoTime();
      events
          .sinceSubmission()
          .ifPresentOrElse(slots::checkWhilePending, slots::checkWhileComputingInput);
    }
  }

  private boolean readMessage(Duration wait) throws InterruptedException {
    byte[] bytes = inbox.poll(wait);
    Object report = bytes == null ? null : JavaSerialization.deserialize(bytes);
    if (report instanceof SerializedFailure failure) {
      first = RankFailure.firstCause(first, failure.restore());
    } else if (report != null) {
      driver.onEvent(report);
    }
    return bytes != null;
  }

  private JcclException explain(Throwable fromSpark, StageEvents events, SparkConf conf)
      throws InterruptedException {
    boolean neverRan = fromSpark instanceof BarrierJobAllocationFailed;
    // Spark may know of a lost executor that explains what the ranks have reported.
    if (!neverRan && (first == null || first.mayBeSecondary() || first.reason() == Reason.LOST)) {
      ExecutorLoss loss = events.loss().orElse(null);
      if (loss != null) {
        return explain(loss, fromSpark);
      }
    }
    if (first == null) {
      String text = ExceptionUtils.getMessage(fromSpark);
      // Spark has no type for a cancelled job.
      Reason reason =
          text.matches("(?s)[^\n]*Job \\d+ cancelled.*") ? Reason.CANCELLED : Reason.OTHER;
      return new JcclException(reason, -1, text + explainMissingClass(text, conf), fromSpark);
    }
    JcclException failure = first.toException();
    failure.addSuppressed(fromSpark);
    return failure;
  }

  private static String explainMissingClass(String error, SparkConf conf) {
    boolean lacksClass =
        error.contains("ClassNotFoundException") || error.contains("NoClassDefFoundError");
    return lacksClass ? MissingJars.describe(conf) : "";
  }

  private JcclException explain(ExecutorLoss loss, Throwable fromSpark)
      throws InterruptedException {
    loss.executorWithLostFiles().ifPresent(onLostFiles);
    long end = System.nanoTime() + SURVIVORS_DELAY.toNanos();
    while (first == null && System.nanoTime() - end < 0) {
      readMessage(POLL);
    }
    String survivorsReport = first == null ? "" : "\n" + first.message();
    return new JcclException(Reason.LOST, loss.rank(), loss.text() + survivorsReport, fromSpark);
  }
}

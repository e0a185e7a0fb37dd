package io.jccl.spark.internal.job;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.launch.RankFailure;
import io.jccl.internal.launch.SerializedFailure;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import io.jccl.spark.internal.driver.MissingJars;
import io.jccl.spark.internal.wire.JavaSerialization;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.Predicate;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.BarrierJobAllocationFailed;
import org.jspecify.annotations.Nullable;

/**
 * Waits for the stage of a job's ranks, and makes one exception of all that its ranks and Spark
 * report.
 */
final class RunningStage {
  private static final Duration POLL = Duration.ofMillis(5);
  private static final Duration CANCEL_DELAY = Duration.ofSeconds(1);
  private static final Duration SLOT_CHECK_INTERVAL = Duration.ofMillis(100);

  /**
   * Spark may report a lost executor before the surviving ranks have sent their failure reports,
   * which list each rank's last call. The driver waits this long for such a report.
   */
  private static final Duration SURVIVORS_DELAY = Duration.ofMillis(1_500);

  private final Inbox inbox;
  private final Consumer<Object> onEvent;
  private final IntConsumer onStage;
  private final SlotWait slotWait;
  private final Consumer<String> onLostFiles;
  private final Consumer<StageEvents> watch;
  private @Nullable RankFailure firstCause;
  private boolean mayBeRunning;
  private Map<Integer, String> executorByRank = Map.of();

  private long slotsCheckedAtNanos = System.nanoTime();

  /**
   * {@code onLostFiles} gets the executor whose shuffle files were lost, if that fails the stage.
   * {@code watch} is called often while the stage is pending or runs, and may throw to cancel it.
   */
  RunningStage(
      Inbox inbox,
      Consumer<Object> onEvent,
      IntConsumer onStage,
      SlotWait slotWait,
      Consumer<String> onLostFiles,
      Consumer<StageEvents> watch) {
    this.watch = watch;
    this.inbox = inbox;
    this.onEvent = onEvent;
    this.onStage = onStage;
    this.slotWait = slotWait;
    this.onLostFiles = onLostFiles;
  }

  /**
   * Submits the stage, and returns its results, or nothing if it has given way.
   *
   * @param isGang whether to end the stage at its first failed task, which Spark would only retry
   * @param givesWay says whether to cancel the stage. It is asked often while some tasks have not
   *     been launched.
   */
  <R> Optional<List<R>> run(JavaRDD<R> stage, boolean isGang, Predicate<StageEvents> givesWay)
      throws InterruptedException {
    SparkConf conf = stage.context().conf();
    try (StageEvents events = StageEvents.watch(stage.rdd(), onStage)) {
      mayBeRunning = true;
      Future<List<R>> job = stage.collectAsync();
      try {
        // A task's messages arrive before it ends, so an empty inbox after the job's end is final.
        for (boolean more = true; more; ) {
          boolean done = job.isDone() || (isGang && events.taskFailure().isPresent());
          more = readMessage(done ? Duration.ZERO : POLL) || !done;
          boolean checks = !done && isTimeToCheckSlots();
          if (checks) {
            watch.accept(events);
          }
          if (checks && !events.isLaunched()) {
            events
                .sinceSubmission()
                .ifPresentOrElse(slotWait::checkWhilePending, slotWait::checkWhileComputingInput);
            if (givesWay.test(events)) {
              return Optional.empty();
            }
          }
        }
        if (job.isDone()) {
          return Optional.of(job.get());
        }
        job.cancel(true);
        throw explain(events.taskFailure().orElseThrow(), events, conf);
      } catch (ExecutionException e) {
        throw explain(e.getCause() == null ? e : e.getCause(), events, conf);
      } finally {
        mayBeRunning = !cancel(job);
        executorByRank = events.executorByRank();
      }
    }
  }

  /** Whether a Spark job of this stage has been submitted, and is not known to have ended. */
  boolean mayBeRunning() {
    return mayBeRunning;
  }

  /** Returns where the ranks were launched, once the stage has ended. */
  Map<Integer, String> executorByRank() {
    return executorByRank;
  }

  /** Cancels a job unless it has ended, and returns whether the scheduler has soon dropped it. */
  static boolean cancel(Future<?> job) {
    job.cancel(true);
    try {
      job.get(CANCEL_DELAY.toNanos(), TimeUnit.NANOSECONDS);
      return true;
    } catch (CancellationException | ExecutionException ended) {
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    } catch (TimeoutException e) {
      return false;
    }
  }

  private boolean isTimeToCheckSlots() {
    boolean isTime = System.nanoTime() - slotsCheckedAtNanos > SLOT_CHECK_INTERVAL.toNanos();
    if (isTime) {
      slotsCheckedAtNanos = System.nanoTime();
    }
    return isTime;
  }

  private boolean readMessage(Duration wait) throws InterruptedException {
    byte[] bytes = inbox.poll(wait);
    Object report = bytes == null ? null : JavaSerialization.deserialize(bytes);
    if (report instanceof SerializedFailure failure) {
      firstCause =
          RankFailure.firstCause(firstCause, failure.restore(JavaSerialization::deserialize));
    } else if (report != null) {
      onEvent.accept(report);
    }
    return bytes != null;
  }

  private JcclException explain(Throwable fromSpark, StageEvents events, SparkConf conf)
      throws InterruptedException {
    boolean neverRan = fromSpark instanceof BarrierJobAllocationFailed;
    // Spark may know of a lost executor that explains what the ranks have reported.
    if (!neverRan
        && (firstCause == null
            || firstCause.mayBeSecondary()
            || firstCause.reason() == Reason.LOST)) {
      ExecutorLoss loss = events.loss().orElse(null);
      if (loss != null) {
        return explain(loss, fromSpark);
      }
    }
    if (firstCause == null) {
      return explainWithoutRanks(fromSpark, conf);
    }
    JcclException failure = firstCause.toException();
    failure.addSuppressed(fromSpark);
    return failure;
  }

  /** Explains the failure of a Spark job that no rank has reported on. */
  static JcclException explainWithoutRanks(Throwable fromSpark, SparkConf conf) {
    String text = ExceptionUtils.getMessage(fromSpark);
    // Spark has no type for a cancelled job.
    Reason reason =
        text.matches("(?s)[^\n]*Job \\d+ cancelled.*") ? Reason.CANCELLED : Reason.OTHER;
    return new JcclException(reason, -1, text + MissingJars.explain(text, conf), fromSpark);
  }

  private JcclException explain(ExecutorLoss loss, Throwable fromSpark)
      throws InterruptedException {
    loss.executorWithLostFiles().ifPresent(onLostFiles);
    long end = System.nanoTime() + SURVIVORS_DELAY.toNanos();
    while (firstCause == null && System.nanoTime() - end < 0) {
      readMessage(POLL);
    }
    String survivorsReport = firstCause == null ? "" : "\n" + firstCause.message();
    return new JcclException(Reason.LOST, loss.rank(), loss.text() + survivorsReport, fromSpark);
  }
}

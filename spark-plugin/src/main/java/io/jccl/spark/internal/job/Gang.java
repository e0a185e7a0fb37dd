package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.DriverService;
import io.jccl.spark.internal.executor.TaskPoll;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.resource.ResourceProfile;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Runs ranks as a <i>gang</i>: the tasks of an ordinary stage, which wait for each other. Spark
 * starts them one by one, and asks for executors while some are pending. A gang is <i>whole</i>
 * once all its tasks have started.
 *
 * <p>Two gangs that each held a part of the slots could wait for ever. So a gang that is not whole
 * gives way to an older one: it cancels its stage, and submits it again. Gangs do not queue outside
 * Spark, since cancelling a job group reaches only the jobs that Spark has.
 */
final class Gang {
  /**
   * A gang gives way only after a conflict has lasted this long, since slots often come free a
   * moment apart.
   */
  private static final Duration CONFLICT_TIME = Duration.ofSeconds(1);

  /**
   * Gangs of different resource profiles wait longer, since their executors usually start side by
   * side, with no conflict.
   */
  private static final Duration CONFLICT_TIME_ACROSS_PROFILES = Duration.ofSeconds(15);

  /** The older gang has this long to take the slots, before the stage is submitted again. */
  private static final Duration RESUBMIT_DELAY = Duration.ofSeconds(1);

  /**
   * A second copy of a rank holds its slot for this long, since Spark launches the next as soon as
   * it ends.
   */
  private static final Duration DUPLICATE_LIFE = Duration.ofSeconds(5);

  /** These are the driver's running gangs, the oldest first. */
  private static final List<Gang> GANGS = new CopyOnWriteArrayList<>();

  /** Submits a gang's stage once. */
  @FunctionalInterface
  interface Submission<R> {
    /** Returns nothing if {@code givesWay} has said to cancel the stage. */
    Optional<List<R>> run(Predicate<StageEvents> givesWay) throws InterruptedException;
  }

  private final int profileId;
  private final DriverService service;
  private volatile @Nullable StageEvents events;
  private long freeOfConflictAtNanos;

  private Gang(int profileId, DriverService service) {
    this.profileId = profileId;
    this.service = service;
  }

  static <R> List<R> run(ResourceProfile profile, DriverService service, Submission<R> submission)
      throws InterruptedException {
    var gang = new Gang(profile.id(), service);
    GANGS.add(gang);
    try {
      while (true) {
        gang.freeOfConflictAtNanos = System.nanoTime();
        Optional<List<R>> results = submission.run(gang::givesWay);
        if (results.isPresent()) {
          return results.get();
        }
        gang.events = null;
        LoggerFactory.getLogger("io.jccl")
            .info("A job's ranks leave their slots to an older job, and then wait for new ones");
        // A gang of another profile cannot use these executors, but only the room that they leave
        // once they have been idle for long enough.
        do {
          Thread.sleep(RESUBMIT_DELAY.toMillis());
        } while (gang.olderOnesLackingSlots().anyMatch(older -> older.profileId != gang.profileId));
      }
    } finally {
      GANGS.remove(gang);
    }
  }

  /** Returns whether to cancel the stage. If so, its ranks have been held back. */
  private boolean givesWay(StageEvents current) {
    events = current;
    long now = System.nanoTime();
    if (!current.isPartlyLaunched() || olderOnesLackingSlots().findAny().isEmpty()) {
      freeOfConflictAtNanos = now;
      return false;
    }
    boolean sharesExecutors =
        olderOnesLackingSlots().anyMatch(older -> older.profileId == profileId);
    Duration limit = sharesExecutors ? CONFLICT_TIME : CONFLICT_TIME_ACROSS_PROFILES;
    return now - freeOfConflictAtNanos > limit.toNanos() && service.holdBack(current.stageId());
  }

  private Stream<Gang> olderOnesLackingSlots() {
    return GANGS.stream().takeWhile(other -> !other.equals(this)).filter(Gang::lacksSlots);
  }

  private boolean lacksSlots() {
    StageEvents current = events;
    return current != null && current.sinceSubmission().isPresent() && !current.isLaunched();
  }

  /**
   * Ends an ordinary task that is a retry or a speculative copy, before it can join as a second
   * copy of its rank. Succeeding would make Spark kill the rank, and failing would count against
   * the job and the executor, so it ends as killed. After a rank has failed, the driver cancels the
   * whole stage.
   */
  static void endIfDuplicate(TaskContext task) {
    if (task instanceof BarrierTaskContext
        || (task.attemptNumber() == 0 && task.stageAttemptNumber() == 0)) {
      return;
    }
    var poll = new TaskPoll(task);
    while (!poll.isCancelled() && !poll.hasLasted(DUPLICATE_LIFE.toNanos())) {
      poll.pause();
    }
    throw new TaskKilledException("JCCL runs no second copy of rank " + task.partitionId());
  }
}

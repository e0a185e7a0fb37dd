package io.jccl.spark.internal.job;

import io.jccl.spark.internal.driver.ExecutorTracker;
import io.jccl.spark.internal.driver.ExecutorTracker.Executor;
import io.jccl.spark.internal.driver.Inboxes.Inbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.jspecify.annotations.Nullable;
import scala.collection.JavaConverters;

/**
 * Watches the executors during one stage of a fit, and ends the stage when another would suit them
 * better. Ranks that are at work first hand over their state, so that no step is lost.
 */
final class ExecutorWatch implements AutoCloseable {
  /** Executors often come in a batch, which is worth one change of the ranks and not several. */
  private static final Duration ARRIVAL_SPREAD = Duration.ofSeconds(2);

  /**
   * Spark sends no event for a barrier stage that lacks slots when its job is submitted, but keeps
   * retrying. So for this long a new job has its slots checked, even with no such event.
   */
  private static final Duration SUBMISSION_TIME = Duration.ofSeconds(2);

  /** Ranks that were at work wait at most this long for slots that the tasks of other jobs hold. */
  private static final Duration BUSY_SLOT_TIME = Duration.ofSeconds(2);

  /** Cancels a stage that has yet to be launched, so that the fit can submit a smaller one. */
  static final class SlotsGone extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  /** The ranks of this stage, and the bounds of the fit. */
  record Size(int ranks, int least, int most) {}

  private final SparkContext spark;
  private final ExecutorTracker executors;
  private final Slots slots;
  private final ExecutorRoster roster;
  private final Size size;
  private final long submittedAtNanos = System.nanoTime();
  private long launchedAtNanos = submittedAtNanos;
  private long startedAtNanos = submittedAtNanos;
  private @Nullable Placeholders demand;

  ExecutorWatch(
      SparkContext spark,
      ExecutorTracker executors,
      Slots slots,
      ExecutorRoster roster,
      Size size) {
    this.spark = spark;
    this.executors = executors;
    this.slots = slots;
    this.roster = roster;
    this.size = size;
  }

  void check(StageEvents stage, Inbox inbox) {
    long now = System.nanoTime();
    if (!stage.isLaunched()) {
      launchedAtNanos = now;
      if (size.ranks > size.least && (lacksSlots(stage) || waitsForBusySlots(stage))) {
        throw new SlotsGone();
      }
    }
    if (!stage.isLaunched() || !inbox.areRanksAtWork()) {
      startedAtNanos = now;
    } else if (inbox.reasonToHandOver().isEmpty()) {
      roster.record(stage.executorByRank(), true);
      Collection<String> own = stage.executorByRank().values();
      departure(own).or(() -> arrival(own)).ifPresent(inbox::askToHandOver);
    }
  }

  /**
   * Returns whether the stage has too few slots. That does not count while Spark computes the
   * input, since a lost executor may yet be replaced.
   */
  private boolean lacksSlots(StageEvents stage) {
    boolean isNew = System.nanoTime() - submittedAtNanos < SUBMISSION_TIME.toNanos();
    return (isNew || stage.sinceSubmission().isPresent()) && slots.usable() < size.ranks;
  }

  private boolean waitsForBusySlots(StageEvents stage) {
    Collection<String> own = stage.executorByRank().values();
    if (!roster.hasMembers()
        || own.size() < size.least
        || stage.sinceSubmission().orElse(Duration.ZERO).compareTo(BUSY_SLOT_TIME) < 0) {
      return false;
    }
    Map<String, Integer> busy = slotsOfOtherJobs(own);
    if (slots.ready() - busy.values().stream().mapToInt(count -> count).sum() >= size.ranks) {
      return false;
    }
    roster.avoidOnce(busy);
    return true;
  }

  /** Counts the running tasks of each executor, without those that this fit has there. */
  private Map<String, Integer> slotsOfOtherJobs(Collection<String> executorsOfOwnTasks) {
    Map<String, Object> running =
        JavaConverters.mapAsJavaMap(
            ((TaskSchedulerImpl) spark.taskScheduler()).runningTasksByExecutors());
    Map<String, Integer> busy = new HashMap<>();
    for (Executor each : slots.open()) {
      int own = Collections.frequency(executorsOfOwnTasks, each.id());
      busy.put(each.id(), Math.max(0, (int) running.getOrDefault(each.id(), 0) - own));
    }
    return busy;
  }

  /**
   * Returns a reason to hand over if a rank's executor is being decommissioned. Spark would let its
   * tasks run on, until its host is taken away.
   */
  private Optional<String> departure(Collection<String> own) {
    List<String> leaving =
        new TreeSet<>(own)
            .stream()
                .filter(id -> spark.taskScheduler().getExecutorDecommissionState(id).isDefined())
                .toList();
    return leaving.isEmpty()
        ? Optional.empty()
        : Optional.of("Spark decommissions executor " + String.join(", ", leaving));
  }

  /**
   * Returns a reason to hand over if there is room for more ranks. The ranks first work for as long
   * as they took to start, so that executors that come one by one cannot take more than half of the
   * fit's time.
   */
  private Optional<String> arrival(Collection<String> own) {
    if (size.ranks == size.most) {
      return Optional.empty();
    }
    List<String> ownTasks = new ArrayList<>(own);
    ownTasks.addAll(askForExecutors());
    if (slots.ready() <= size.ranks
        || System.nanoTime() - startedAtNanos < startedAtNanos - launchedAtNanos) {
      return Optional.empty();
    }
    Map<String, Integer> busy = slotsOfOtherJobs(ownTasks);
    List<String> withRoom = new ArrayList<>();
    int ranks = size.ranks;
    for (Executor each : slots.open()) {
      int room =
          slots.slotsOn(each)
              - busy.getOrDefault(each.id(), 0)
              - Collections.frequency(own, each.id());
      if (room > 0 && executors.hasStarted(each.id())) {
        withRoom.add(each.id());
        ranks += room;
      }
    }
    if (withRoom.isEmpty()
        || (ranks < size.most && executors.sinceLastChange().compareTo(ARRIVAL_SPREAD) < 0)) {
      return Optional.empty();
    }
    roster.avoidOnce(busy);
    return Optional.of("there is room on executor " + String.join(", ", withRoom));
  }

  /**
   * Keeps a task pending for each missing rank, since dynamic allocation brings executors only for
   * those. Returns the executors of the ones that have started.
   */
  private Collection<String> askForExecutors() {
    if (demand != null && demand.executors().isEmpty()) {
      close();
    }
    if (demand == null && DynamicAllocation.isOn(spark)) {
      demand = new Placeholders(spark, slots.profile(), size.most - size.ranks);
    }
    return demand == null ? List.of() : demand.executors().orElse(List.of());
  }

  @Override
  public void close() {
    if (demand != null) {
      demand.close();
      demand = null;
    }
  }
}

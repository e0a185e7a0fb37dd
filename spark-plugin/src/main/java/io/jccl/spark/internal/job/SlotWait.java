package io.jccl.spark.internal.job;

import static io.jccl.internal.settings.SettingsTable.CONNECT_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.SLOT_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.STALL_WARNING;

import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.launch.NoRoomException;
import io.jccl.internal.settings.Settings;
import io.jccl.spark.internal.driver.ExecutorTracker;
import io.jccl.spark.internal.driver.ExecutorTracker.Lost;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bounds one job's wait for task slots. Spark checks the slots of a barrier stage once, when the
 * job is submitted, and waits for ever if they go afterwards (SPARK-24823). It never checks those
 * of a {@link Gang}.
 */
final class SlotWait {
  private static final Logger LOG = LoggerFactory.getLogger("io.jccl");
  static final long POLL_MILLIS = 100;

  /** Spark's listeners hear of a lost executor a moment after its slots have gone. */
  private static final Duration EVENT_DELAY = Duration.ofSeconds(1);

  /**
   * A job waits at least this long for executors that are on their way, unless the user has set the
   * slot timeout. It is how long Spark waits for a new Kubernetes pod by default.
   */
  private static final Duration REPLACEMENT_TIME = Duration.ofMinutes(10);

  private enum State {
    READY,
    WAITING,
    TIMED_OUT
  }

  private final SparkContext spark;
  private final ExecutorTracker executors;
  private final Settings settings;
  private final JobKind kind;
  private final Predicate<String> isTurnedAway;
  private final boolean isDynamic;
  private final Duration replacementTime;
  private Slots slots;
  private int ranks = 1;

  /** The most slots seen since the cluster fell short, or -1 while it is not short. */
  private int mostSlots = -1;

  private int otherExecutors;
  private long grewAtNanos;
  private long askedYarnAtNanos = System.nanoTime();
  private Optional<String> yarnsAnswer = Optional.empty();
  private boolean hasAnnouncedLongWait;
  private boolean hasAnnouncedBusySlots;

  SlotWait(
      SparkContext spark,
      ExecutorTracker executors,
      Settings settings,
      JobKind kind,
      Predicate<String> isTurnedAway) {
    this.isTurnedAway = isTurnedAway;
    this.kind = kind;
    this.isDynamic = DynamicAllocation.isOn(spark);
    this.spark = spark;
    this.executors = executors;
    this.settings = settings;
    this.slots = new Slots(spark, executors, Profiles.defaultOf(spark), isTurnedAway);
    String podTimeout = "spark.kubernetes.allocation.executor.timeout";
    this.replacementTime =
        ObjectUtils.max(
            REPLACEMENT_TIME, Duration.ofMillis(spark.getConf().getTimeAsMs(podTimeout, "0")));
  }

  /**
   * Waits for a first executor, to refuse executors that cannot load the plugin before a query
   * waits for them. It is no error yet if none comes: the query may wait as any other does.
   */
  void awaitAnyExecutor() throws InterruptedException {
    while (!isDynamic && poll() == State.WAITING) {
      Thread.sleep(POLL_MILLIS);
    }
  }

  /**
   * Returns once enough slots are on executors that have the driver's JCCL. Under dynamic
   * allocation only pending tasks bring executors, so it then only refuses ranks that cannot fit.
   */
  void await(int rankCount, ResourceProfile profile) throws InterruptedException {
    expect(rankCount, profile);
    while (!isDynamic && !check()) {
      Thread.sleep(POLL_MILLIS);
    }
  }

  /** Sets the ranks and the profile that later checks are for, and throws if they can never fit. */
  void expect(int rankCount, ResourceProfile profile) {
    ranks = rankCount;
    slots = new Slots(spark, executors, profile, isTurnedAway);
    Preflight.refuseIf(slots.obstacleTo(ranks, kind));
    if (isDynamic) {
      mostSlots = -1;
    }
  }

  /**
   * Returns for how long no executor may come, before the slots count as all that there are. Idle
   * executors of another resource profile may take up the cluster until Spark releases them.
   */
  Duration timeout() {
    Duration release =
        slots.otherExecutors() > 0 ? DynamicAllocation.idleTime(spark) : Duration.ZERO;
    return settings.get(SLOT_TIMEOUT).plus(DynamicAllocation.requestDelay(spark)).plus(release);
  }

  /** Returns the slots for the resource profile that was last expected. */
  Slots slots() {
    return slots;
  }

  /** Whether the user has set how long to wait. */
  boolean isTimeoutSet() {
    return settings.isGiven(SLOT_TIMEOUT);
  }

  /**
   * Checks the slots while Spark computes the job's input. That work needs only one slot, and a
   * lost executor may be replaced before it ends, so the slot timeout runs only while there is no
   * slot at all. Under dynamic allocation, that work may run on executors of another resource
   * profile.
   */
  void checkWhileComputingInput() {
    if (isDynamic ? executors.included().isEmpty() : slots.usable() == 0) {
      check();
    } else {
      mostSlots = -1;
    }
  }

  /**
   * Checks the slots of a stage that was submitted {@code pending} ago, and has not been launched.
   */
  void checkWhilePending(Duration pending) {
    Duration warning = settings.get(STALL_WARNING);
    if (check() && !hasAnnouncedBusySlots && !warning.isZero() && pending.compareTo(warning) > 0) {
      hasAnnouncedBusySlots = true;
      LOG.warn(
          "{} ranks have waited {} s to run at once. The cluster has {} task slots, but other tasks"
              + " hold too many of them; the job starts when enough are free.",
          ranks,
          Timeouts.seconds(warning.toNanos()),
          slots.usable());
    }
  }

  /** Returns whether there are enough slots, and throws once there have been too few for long. */
  boolean check() {
    State state = poll();
    if (state == State.TIMED_OUT) {
      Preflight.refuseIf(obstacleOnYarn().map(obstacle -> obstacle + describeExecutors()));
      String more =
          isDynamic
              ? "give the application more room: Spark has asked for executors, so the limit is the cluster's size, the queue or the quota"
              : "add executors or cores (spark.executor.instances, spark.cores.max, spark.executor.cores)";
      String fix =
          "%s. None came for %d s; if executors are slow to start, raise %s.%s"
              .formatted(
                  more, sinceGrowth().toSeconds(), SLOT_TIMEOUT.sparkKey(), describeExecutors());
      throw new NoRoomException(
          slots.describeShortage(ranks, "the cluster has " + slots.usable(), kind, fix));
    }
    return state == State.READY;
  }

  private State poll() {
    spark.assertNotStopped();
    executors.catchUp();
    Preflight.refuseIf(executors.versionMismatch(isTurnedAway));
    int usable = slots.usable();
    if (executors.loadedOf(usable) >= ranks) {
      mostSlots = -1;
      return State.READY;
    }
    Preflight.refuseIf(executors.missingPlugin());
    Preflight.refuseIf(slots.obstacleTo(ranks, kind));
    // Executors may still be coming, so the wait begins anew whenever the slots grow, or an
    // executor of another resource profile makes room.
    int others = slots.otherExecutors();
    if (usable > mostSlots || others < otherExecutors) {
      mostSlots = usable;
      grewAtNanos = System.nanoTime();
    }
    otherExecutors = others;
    if (usable >= ranks) {
      // There are enough slots, but some are on executors that have yet to load the plugin. Spark
      // has its own limits for an executor's start, so a long wait here is no error.
      return exceeds(settings.get(CONNECT_TIMEOUT)) ? State.READY : State.WAITING;
    }
    return awaitsExecutors(usable) || !exceeds(timeout()) ? State.WAITING : State.TIMED_OUT;
  }

  /**
   * Whether to wait beyond the default timeout, because the cluster manager is replacing lost
   * executors that would bring enough slots, or has Spark's request for more and may yet grant it.
   * YARN and Kubernetes may take minutes to make room or to add a node.
   */
  private boolean awaitsExecutors(int usable) {
    boolean isReplacing = slots.onceReplaced(executors.lostWithin(replacementTime)) >= ranks;
    boolean awaits =
        !isTimeoutSet() && !exceeds(replacementTime) && (isReplacing || mayGetRequested(usable));
    if (awaits && !hasAnnouncedLongWait && exceeds(isDynamic ? timeout() : EVENT_DELAY)) {
      hasAnnouncedLongWait = true;
      LOG.warn(
          "{} ranks must run at once, but there are {} task slots. Waiting up to {} s for the cluster"
              + " manager to bring the missing executors; {} sets another limit.{}",
          ranks,
          usable,
          replacementTime.toSeconds(),
          SLOT_TIMEOUT.sparkKey(),
          describeExecutors());
    }
    return awaits;
  }

  private boolean mayGetRequested(int usable) {
    return isDynamic
        && slots.manager().mayBringExecutors(usable, () -> obstacleOnYarn().isPresent());
  }

  /**
   * Returns why YARN can never hold the gang. It is asked each time that the timeout has passed
   * with no new executor, since nodes may go, and since the first executor shows the size of all.
   */
  private Optional<String> obstacleOnYarn() {
    if (!isDynamic || slots.manager() != ClusterManager.YARN || !exceeds(timeout())) {
      return Optional.empty();
    }
    if (System.nanoTime() - askedYarnAtNanos > timeout().toNanos()) {
      yarnsAnswer = slots.obstacleOnYarnTo(ranks, kind);
      askedYarnAtNanos = System.nanoTime();
    }
    return yarnsAnswer;
  }

  private Duration sinceGrowth() {
    return Duration.ofNanos(System.nanoTime() - grewAtNanos);
  }

  private boolean exceeds(Duration limit) {
    return sinceGrowth().compareTo(limit) > 0;
  }

  /** Returns sentences on the executors whose slots are missing, each with a space in front. */
  private String describeExecutors() {
    var text = new StringBuilder();
    List<String> excluded = executors.excluded();
    if (!excluded.isEmpty()) {
      text.append(
          " After failed tasks, Spark gives no task to executor %s (spark.excludeOnFailure.enabled)."
              .formatted(String.join(", ", excluded)));
    }
    List<Lost> lost = executors.lostWithin(sinceGrowth().plus(replacementTime));
    if (!lost.isEmpty()) {
      Lost latest = lost.get(lost.size() - 1);
      text.append(" Executor %s was lost (%s).".formatted(latest.id(), latest.reason()));
    }
    executors.failedStart().ifPresent(failure -> text.append(' ').append(failure));
    return text.toString();
  }
}

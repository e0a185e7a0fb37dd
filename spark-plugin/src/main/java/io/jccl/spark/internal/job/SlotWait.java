package io.jccl.spark.internal.job;

import static io.jccl.internal.settings.SettingsTable.CONNECT_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.SLOT_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.STALL_WARNING;

import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.settings.Settings;
import io.jccl.spark.internal.driver.ExecutorTracker;
import io.jccl.spark.internal.driver.ExecutorTracker.Lost;
import java.time.Duration;
import java.util.List;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bounds one job's wait for task slots. Spark checks the slots of a barrier stage once, when the
 * job is submitted, and waits for ever if they go afterwards (SPARK-24823).
 */
final class SlotWait {
  private static final Logger LOG = LoggerFactory.getLogger("io.jccl");
  private static final long POLL_MILLIS = 100;

  /** Spark's listeners hear of a lost executor a moment after its slots have gone. */
  private static final Duration EVENT_DELAY = Duration.ofSeconds(1);

  /**
   * A job waits at least this long for lost executors to be replaced, unless the user has set the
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
  private final Duration replacementTime;
  private Slots slots;
  private int ranks = 1;

  /** The most slots seen since the cluster fell short, or -1 while it is not short. */
  private int mostSlots = -1;

  private long grewAtNanos;
  private boolean hasAnnouncedReplacement;
  private boolean hasAnnouncedBusySlots;

  SlotWait(SparkContext spark, ExecutorTracker executors, Settings settings) {
    this.spark = spark;
    this.executors = executors;
    this.settings = settings;
    this.slots = new Slots(spark, executors, Profiles.defaultOf(spark));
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
    while (poll() == State.WAITING) {
      Thread.sleep(POLL_MILLIS);
    }
  }

  /** Returns once enough slots are on executors that have the driver's JCCL. */
  void await(int rankCount, ResourceProfile profile) throws InterruptedException {
    ranks = rankCount;
    slots = new Slots(spark, executors, profile);
    if (spark.isLocal() && slots.usable() < ranks) {
      throw tooFew(slots.usable(), "use --master local[N] with a larger N.");
    }
    if (slots.allowed() < ranks) {
      throw tooFew(slots.allowed(), "raise spark.cores.max.");
    }
    while (!check()) {
      Thread.sleep(POLL_MILLIS);
    }
  }

  /**
   * Checks the slots while Spark computes the job's input. That work needs only one slot, and a
   * lost executor may be replaced before it ends, so the slot timeout runs only while there is no
   * slot at all.
   */
  void checkWhileComputingInput() {
    if (slots.usable() == 0) {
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
  private boolean check() {
    State state = poll();
    if (state == State.TIMED_OUT) {
      throw tooFew(
          slots.usable(),
          ("add executors or cores (spark.executor.instances, spark.cores.max,"
                  + " spark.executor.cores). None came for %d s; if executors are slow to start,"
                  + " raise %s.%s")
              .formatted(sinceGrowth().toSeconds(), SLOT_TIMEOUT.sparkKey(), describeExecutors()));
    }
    return state == State.READY;
  }

  private State poll() {
    spark.assertNotStopped();
    executors.requireSameVersion();
    int usable = slots.usable();
    if (executors.loadedOf(usable) >= ranks) {
      mostSlots = -1;
      return State.READY;
    }
    String missingPlugin = executors.missingPlugin().orElse(null);
    if (missingPlugin != null) {
      throw new IllegalStateException(missingPlugin);
    }
    // Executors may still be coming, so the wait begins anew whenever the slots grow.
    if (usable > mostSlots) {
      mostSlots = usable;
      grewAtNanos = System.nanoTime();
    }
    if (usable >= ranks) {
      // There are enough slots, but some are on executors that have yet to load the plugin. Spark
      // has its own limits for an executor's start, so a long wait here is no error.
      return exceeds(settings.get(CONNECT_TIMEOUT)) ? State.READY : State.WAITING;
    }
    return awaitsReplacement(usable) || !exceeds(settings.get(SLOT_TIMEOUT))
        ? State.WAITING
        : State.TIMED_OUT;
  }

  /**
   * Whether to wait beyond the default timeout, because the cluster manager is replacing lost
   * executors that would bring enough slots.
   */
  private boolean awaitsReplacement(int usable) {
    boolean awaits =
        settings.origin(SLOT_TIMEOUT).equals(Settings.DEFAULT_ORIGIN)
            && !exceeds(replacementTime)
            && slots.onceReplaced(executors.lostWithin(replacementTime)) >= ranks;
    if (awaits && !hasAnnouncedReplacement && exceeds(EVENT_DELAY)) {
      hasAnnouncedReplacement = true;
      LOG.warn(
          "{} ranks must run at once, but {} task slots are left. Waiting up to {} s for the cluster"
              + " manager to replace the missing executors; {} sets another limit.{}",
          ranks,
          usable,
          replacementTime.toSeconds(),
          SLOT_TIMEOUT.sparkKey(),
          describeExecutors());
    }
    return awaits;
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

  private IllegalStateException tooFew(int count, String fix) {
    return new IllegalStateException(
        ("%d ranks must run at once, but the cluster has %d task slots (%s). Ask for fewer with"
                + " ranks(...), or %s")
            .formatted(ranks, count, slots.describeTask(), fix));
  }
}

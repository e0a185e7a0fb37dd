package io.jccl.spark.internal.job;

import io.jccl.internal.settings.SettingsTable;
import io.jccl.spark.internal.driver.ExecutorTracker;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceProfile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chooses the number of ranks of a job whose user has set none, and logs a trainer's. */
record RankCount(
    SparkContext spark,
    ExecutorTracker executors,
    SlotWait slotWait,
    ResourceProfile profile,
    JobKind kind) {
  private static final Logger LOG = LoggerFactory.getLogger("io.jccl");

  /** A standalone master starts an application's executors at once, so they come close together. */
  private static final Duration STANDALONE_START_SPREAD = Duration.ofSeconds(5);

  /** A pod may have to pull its image first, so Kubernetes gets longer than the default timeout. */
  private static final Duration POD_START_TIME = Duration.ofMinutes(1);

  /** A shortfall is remembered for this long, so that a series of fits waits only once. */
  private static final Duration SHORTFALL_MEMORY = Duration.ofMinutes(5);

  /** Records how many slots came when a fit asked for more. */
  private record Shortfall(int slots, long atNanos) {}

  /** The latest shortfalls are kept by application and resource profile. */
  private static final Map<List<?>, Shortfall> SHORTFALLS = new ConcurrentHashMap<>();

  /**
   * Returns one rank for each partition, but for a trainer at most the slots that the cluster has
   * or may get.
   */
  int choose(int partitions) throws InterruptedException {
    if (!kind.trains()) {
      return partitions;
    }
    slotWait.expect(1, profile);
    Slots slots = slots();
    int usable = slots.usable();
    if (usable >= wanted(partitions, slots)) {
      return Math.min(partitions, usable);
    }
    return Math.min(
        partitions,
        DynamicAllocation.isOn(spark) ? request(partitions, slots) : awaitStart(partitions, slots));
  }

  private Slots slots() {
    return slotWait.slots();
  }

  private static int wanted(int partitions, Slots slots) {
    return Math.max(1, Math.min(partitions, slots.expected()));
  }

  /** Returns the slots, once the executors of a fixed set have stopped coming. */
  private int awaitStart(int partitions, Slots slots) throws InterruptedException {
    Duration quiet =
        slots.isStandalone()
            ? ObjectUtils.min(STANDALONE_START_SPREAD, slotWait.timeout())
            : quietTime();
    while (!slotWait.check()
        || (slots.usable() < wanted(partitions, slots)
            && executors.sinceLastChange().compareTo(quiet) < 0)) {
      Thread.sleep(SlotWait.POLL_MILLIS);
    }
    return Math.max(1, slots.usable());
  }

  /**
   * Asks for the slots, and returns how many have come. Only the cluster manager knows what it can
   * grant, and it shows that only by starting executors.
   */
  private int request(int partitions, Slots slots) throws InterruptedException {
    List<?> key = List.of(spark.applicationId(), profile.id());
    SHORTFALLS
        .values()
        .removeIf(old -> System.nanoTime() - old.atNanos > SHORTFALL_MEMORY.toNanos());
    Shortfall earlier = SHORTFALLS.get(key);
    int most = earlier == null ? partitions : Math.min(partitions, earlier.slots);
    int usable = slots.usable();
    if (usable >= most) {
      return usable;
    }
    try (var demand = new Placeholders(spark, profile, wanted(most, slots))) {
      long grewAtNanos = System.nanoTime();
      while (usable < wanted(most, slots)) {
        demand.throwIfFailed();
        Duration quiet = Duration.ofNanos(System.nanoTime() - grewAtNanos);
        if (slotWait.check() && usable > 0 && quiet.compareTo(quietTime()) > 0) {
          SHORTFALLS.put(key, new Shortfall(usable, System.nanoTime()));
          LOG.warn(
              "{} asked for {} task slots, and goes on with {}, since no executor has come for {} s."
                  + " If the cluster is slow to grow, raise {} or call {}(...).",
              kind.title(),
              wanted(most, slots),
              usable,
              quiet.toSeconds(),
              SettingsTable.SLOT_TIMEOUT.sparkKey(),
              kind.ranksMethod());
          break;
        }
        Thread.sleep(SlotWait.POLL_MILLIS);
        int before = usable;
        usable = slots.usable();
        if (usable > before) {
          grewAtNanos = System.nanoTime();
        }
      }
      demand.release();
    }
    return usable;
  }

  /** Returns for how long no executor may come, before a fit goes on with those that have. */
  private Duration quietTime() {
    return spark.master().startsWith("k8s:") && !slotWait.isTimeoutSet()
        ? ObjectUtils.max(POD_START_TIME, slotWait.timeout())
        : slotWait.timeout();
  }

  /**
   * Logs a trainer's number of ranks. The line is a warning, which Spark's shells show, if the
   * default is not one rank for each partition and each slot, and so decides the global batch.
   *
   * @param fullSize the ranks to which the fit may grow
   */
  void log(int ranks, int fullSize, int partitions, boolean isSet) {
    if (!kind.trains()) {
      return;
    }
    int idle = Math.max(0, slots().usable() - ranks);
    String line =
        "%s: %d ranks for %d partitions, with %d idle task slots."
            .formatted(kind.title(), ranks, partitions, idle);
    if (fullSize > ranks) {
      line += " It takes up to %d as executors come.".formatted(fullSize);
    }
    if (kind.rowsPerRankAndStep() == JobKind.ALL_ROWS) {
      LOG.info(line);
      return;
    }
    line +=
        " The global batch is %d rows; %s(...) changes it."
            .formatted(fullSize * kind.rowsPerRankAndStep(), kind.ranksMethod());
    if (!isSet && (idle > 0 || ranks != partitions)) {
      LOG.warn(line);
    } else {
      LOG.info(line);
    }
  }
}

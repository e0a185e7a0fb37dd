package io.jccl.spark.internal.job;

import static io.jccl.internal.settings.SettingsTable.SLOT_TIMEOUT;

import java.time.Duration;
import org.apache.commons.lang3.Strings;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/** Refuses, with the fix, a job that Spark would refuse late or obscurely. */
final class Preflight {
  private static final long POLL_MILLIS = 100;

  private Preflight() {}

  static void refuseDynamicAllocation(SparkContext spark) {
    if (!spark.isLocal() && spark.getConf().getBoolean("spark.dynamicAllocation.enabled", false)) {
      throw new IllegalStateException(
          "Spark runs no barrier stage under dynamic allocation. Start the application with"
              + " --conf spark.dynamicAllocation.enabled=false and a fixed number of executors.");
    }
  }

  /** Executors may still be starting, so the wait begins anew whenever the slots grow. */
  static void awaitSlots(SparkContext spark, int ranks, Duration timeout)
      throws InterruptedException {
    int slots = slots(spark);
    if (slots < ranks && spark.isLocal()) {
      throw tooFew(spark, ranks, slots, "use --master local[N] with a larger N");
    }
    int allowed = slotsAllowed(spark);
    if (allowed < ranks) {
      throw tooFew(spark, ranks, allowed, "raise spark.cores.max");
    }
    int most = slots;
    long grewAt = System.nanoTime();
    while (slots < ranks) {
      if (System.nanoTime() - grewAt > timeout.toNanos()) {
        throw tooFew(
            spark,
            ranks,
            slots,
            ("add executors or cores (spark.executor.instances, spark.cores.max,"
                    + " spark.executor.cores). None came for %d s; if executors are slow to start,"
                    + " raise %s")
                .formatted(timeout.toSeconds(), SLOT_TIMEOUT.sparkKey()));
      }
      Thread.sleep(POLL_MILLIS);
      slots = slots(spark);
      if (slots > most) {
        most = slots;
        grewAt = System.nanoTime();
      }
    }
  }

  /** The count that the scheduler checks a barrier stage against. */
  private static int slots(SparkContext spark) {
    return spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
  }

  /** Only Spark's own cluster manager heeds {@code spark.cores.max}. */
  private static int slotsAllowed(SparkContext spark) {
    SparkConf conf = spark.getConf();
    boolean standalone = Strings.CS.startsWithAny(spark.master(), "spark://", "local-cluster");
    int cores = standalone ? conf.getInt("spark.cores.max", Integer.MAX_VALUE) : Integer.MAX_VALUE;
    return (int) (cores / conf.getDouble("spark.task.cpus", 1));
  }

  private static IllegalStateException tooFew(
      SparkContext spark, int ranks, int slots, String fix) {
    return new IllegalStateException(
        ("%d ranks must run at once, but the cluster has %d task slots (spark.task.cpus is %s)."
                + " Ask for fewer with ranks(...), or %s.")
            .formatted(ranks, slots, spark.getConf().get("spark.task.cpus", "1"), fix));
  }
}

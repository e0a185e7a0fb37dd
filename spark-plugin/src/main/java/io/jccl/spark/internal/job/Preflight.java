package io.jccl.spark.internal.job;

import static io.jccl.internal.settings.SettingsTable.CONNECT_TIMEOUT;
import static io.jccl.internal.settings.SettingsTable.SLOT_TIMEOUT;

import io.jccl.internal.settings.Settings;
import io.jccl.spark.internal.driver.Executors;
import java.time.Duration;
import java.util.function.Supplier;
import org.apache.commons.lang3.Strings;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/** Refuses, with the fix, a job that Spark would refuse late or obscurely. */
public final class Preflight {
  private static final String TASK_GPUS = "spark.task.resource.gpu.amount";
  private static final long POLL_MILLIS = 100;

  private Preflight() {}

  /**
   * Returns a session's context. One of Spark Connect has none: on Spark 4 asking for it throws,
   * and on 3.5 the method is missing, so the call must be in a lambda and not a method reference.
   */
  public static SparkContext refuseConnect(Supplier<SparkContext> context) {
    try {
      return context.get();
    } catch (UnsupportedOperationException | NoSuchMethodError e) {
      throw new IllegalStateException(
          "JCCL needs a barrier stage, which a Spark Connect client cannot start. Run this code on the"
              + " driver: with spark-submit, without --remote, spark.remote or SPARK_REMOTE, and with spark.api.mode=classic.",
          e);
    }
  }

  static void refuseDynamicAllocation(SparkContext spark) {
    if (!spark.isLocal() && spark.getConf().getBoolean("spark.dynamicAllocation.enabled", false)) {
      throw new IllegalStateException(
          "Spark runs no barrier stage under dynamic allocation. Start the application with"
              + " --conf spark.dynamicAllocation.enabled=false and a fixed number of executors.");
    }
  }

  /** Returns once enough slots are on executors that have the driver's JCCL. */
  static void awaitSlots(SparkContext spark, Executors executors, int ranks, Settings settings)
      throws InterruptedException {
    refuseImpossible(spark, ranks);
    Duration timeout = settings.get(SLOT_TIMEOUT);
    long start = System.nanoTime();
    long grewAt = start;
    for (int most = 0; ; Thread.sleep(POLL_MILLIS)) {
      int slots = slots(spark);
      long loaded = executors.loadedOf(slots);
      executors.requireSameVersion();
      long now = System.nanoTime();
      // Fetching the jars may take long, but Spark has its own limits for that.
      if (loaded >= ranks
          || (slots >= ranks && now - start > settings.get(CONNECT_TIMEOUT).toNanos())) {
        return;
      }
      executors.failedStart().ifPresent(Preflight::refuseMissingPlugin);
      // Executors may still be coming, so the wait begins anew whenever the slots grow.
      if (slots > most || slots >= ranks) {
        most = Math.max(most, slots);
        grewAt = now;
      } else if (now - grewAt > timeout.toNanos()) {
        String fix =
            "add executors or cores (spark.executor.instances, spark.cores.max,"
                + " spark.executor.cores). None came for %d s; if executors are slow to start, raise %s%s";
        String failure = executors.failedStart().map(". "::concat).orElse("");
        throw tooFew(
            spark,
            ranks,
            slots,
            fix.formatted(timeout.toSeconds(), SLOT_TIMEOUT.sparkKey(), failure));
      }
    }
  }

  private static void refuseMissingPlugin(String failedStart) {
    if (failedStart.contains("JcclPlugin")) {
      throw new IllegalStateException(
          "The executors cannot load JCCL's plugin. Give its jar in --jars, and not only on the driver's class path. "
              + failedStart);
    }
  }

  private static void refuseImpossible(SparkContext spark, int ranks) {
    int slots = slots(spark);
    if (slots < ranks && spark.isLocal()) {
      throw tooFew(spark, ranks, slots, "use --master local[N] with a larger N");
    }
    int allowed = slotsAllowed(spark);
    if (allowed < ranks) {
      throw tooFew(spark, ranks, allowed, "raise spark.cores.max");
    }
  }

  /** The count that the scheduler checks a barrier stage against. */
  private static int slots(SparkContext spark) {
    int slots =
        spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
    double gpusOfTask = spark.getConf().getDouble(TASK_GPUS, 0);
    if (gpusOfTask <= 0 || gpusOfTask >= 1 || spark.isLocal()) {
      return slots;
    }
    // Spark 3.5 applies a fraction twice here, and would wait for ever for slots that are not
    // there.
    int executors = spark.getExecutorMemoryStatus().size() - 1;
    int gpusOfExecutor = spark.getConf().getInt("spark.executor.resource.gpu.amount", 0);
    return Math.min(slots, executors * gpusOfExecutor * (int) (1 / gpusOfTask));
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
    String gpus = spark.getConf().get(TASK_GPUS, "");
    return new IllegalStateException(
        ("%d ranks must run at once, but the cluster has %d task slots (spark.task.cpus is %s%s)."
                + " Ask for fewer with ranks(...), or %s.")
            .formatted(
                ranks,
                slots,
                spark.getConf().get("spark.task.cpus", "1"),
                gpus.isEmpty() ? "" : ", and " + TASK_GPUS + " is " + gpus,
                fix));
  }
}

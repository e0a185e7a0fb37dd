package io.jccl.spark.internal.job;

import java.time.Duration;
import org.apache.spark.ExecutorAllocationManager;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerSpeculativeTaskSubmitted;
import org.slf4j.LoggerFactory;
import scala.Option;

/** What JCCL needs to know of Spark's dynamic allocation, and asks of it. */
final class DynamicAllocation {
  static final String MAX_EXECUTORS = "spark.dynamicAllocation.maxExecutors";
  private static final String BACKLOG_TIMEOUT = "spark.dynamicAllocation.schedulerBacklogTimeout";

  private DynamicAllocation() {}

  /**
   * Returns whether dynamic allocation is on, under which Spark refuses barrier stages. A local
   * master ignores the key.
   */
  static boolean isOn(SparkContext spark) {
    return !spark.isLocal() && spark.conf().getBoolean("spark.dynamicAllocation.enabled", false);
  }

  static int maxExecutors(SparkContext spark) {
    return isOn(spark) ? spark.conf().getInt(MAX_EXECUTORS, Integer.MAX_VALUE) : Integer.MAX_VALUE;
  }

  /** Returns how long tasks may be pending before Spark asks for the next executors. */
  static Duration requestDelay(SparkContext spark) {
    if (!isOn(spark)) {
      return Duration.ZERO;
    }
    long first = spark.conf().getTimeAsSeconds(BACKLOG_TIMEOUT, "1s");
    long later =
        spark
            .conf()
            .getTimeAsSeconds(
                "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout", first + "s");
    return Duration.ofSeconds(Math.max(first, later));
  }

  /** Returns how long Spark keeps an idle executor, or zero if it never releases one. */
  static Duration idleTime(SparkContext spark) {
    return isOn(spark)
        ? Duration.ofSeconds(
            spark.conf().getTimeAsSeconds("spark.dynamicAllocation.executorIdleTimeout", "60s"))
        : Duration.ZERO;
  }

  /**
   * Makes Spark ask for a slot for every task of a stage. With an {@code executorAllocationRatio}
   * below 1 it would ask for that share alone, and expect the tasks to take turns. So this tells
   * the allocation manager, and nobody else, of enough further tasks. It forgets them when the
   * stage ends.
   */
  static void requestSlotsForAll(SparkContext spark, int stageId, int tasks) {
    Option<ExecutorAllocationManager> manager = spark.executorAllocationManager();
    double ratio = spark.conf().getDouble("spark.dynamicAllocation.executorAllocationRatio", 1);
    // Spark rounds its product up, so rounding down here asks for no slot too many.
    int needed = (int) (tasks / ratio);
    try {
      for (int index = tasks; manager.isDefined() && index < needed; index++) {
        SparkListener listener = manager.get().listener();
        listener.onSpeculativeTaskSubmitted(
            new SparkListenerSpeculativeTaskSubmitted(stageId, 0, index, index));
      }
    } catch (LinkageError e) {
      // An error on the thread of Spark's events would stop the SparkContext.
      LoggerFactory.getLogger("io.jccl")
          .warn("In this Spark, JCCL needs an executorAllocationRatio of 1", e);
    }
  }
}

package io.jccl.spark.internal.job;

import java.util.function.Supplier;
import org.apache.spark.SparkContext;

/** Refuses, with the fix, a job that Spark would refuse late or obscurely. */
final class Preflight {
  private Preflight() {}

  /**
   * Returns a session's SparkContext, or throws for a Spark Connect session, which has none. On
   * Spark 4 {@code sparkContext()} then throws, and on 3.5 the method is missing. The supplier must
   * be a lambda, since a method reference would fail to link before this method could catch the
   * error.
   */
  static SparkContext refuseConnect(Supplier<SparkContext> context) {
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
}

package io.jccl.spark.internal.wire;

import org.jspecify.annotations.Nullable;

/** The errors for a plugin that is missing or of another version, which both halves can meet. */
public final class PluginChecks {
  private PluginChecks() {}

  public static <T> T requireLoaded(@Nullable T half) {
    if (half == null) {
      throw new IllegalStateException(
          "JCCL's plugin is not loaded. Start the application with"
              + " --conf spark.plugins=io.jccl.spark.JcclPlugin and the plugin's jar in --jars."
              + " Setting it in a running session is too late.");
    }
    return half;
  }

  public static void requireSameVersion(String ofDriver, String executorId, String ofExecutor) {
    if (!ofDriver.equals(ofExecutor)) {
      throw new IllegalStateException(
          ("The driver has JCCL %s, but executor %s has JCCL %s. Remove the other jar from the executors'"
                  + " own class path (SPARK_HOME/jars, spark.executor.extraClassPath or the image), and give one jar in --jars.")
              .formatted(ofDriver, executorId, ofExecutor));
    }
  }
}

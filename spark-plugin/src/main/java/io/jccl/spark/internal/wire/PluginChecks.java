package io.jccl.spark.internal.wire;

import org.jspecify.annotations.Nullable;

/**
 * Refuses a plugin that is not loaded or is of another version, in the same words on the driver and
 * on executors.
 */
public final class PluginChecks {
  private PluginChecks() {}

  public static <T> T requireLoaded(@Nullable T plugin) {
    if (plugin == null) {
      throw new IllegalStateException(
          "JCCL's plugin is not loaded. Start the application with"
              + " --conf spark.plugins=io.jccl.spark.JcclPlugin and the plugin's jar in --jars."
              + " Setting it in a running session is too late.");
    }
    return plugin;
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

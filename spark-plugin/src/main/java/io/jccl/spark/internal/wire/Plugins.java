package io.jccl.spark.internal.wire;

import org.jspecify.annotations.Nullable;

/** The error for a missing {@code spark.plugins} line, which both halves can meet. */
public final class Plugins {
  private Plugins() {}

  public static <T> T requireLoaded(@Nullable T half) {
    if (half == null) {
      throw new IllegalStateException(
          "JCCL's plugin is not loaded. Start the application with"
              + " --conf spark.plugins=io.jccl.spark.JcclPlugin and the plugin's jar in --jars."
              + " Setting it in a running session is too late.");
    }
    return half;
  }
}

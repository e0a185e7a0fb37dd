package io.jccl.spi;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the system that started a rank, such as Spark, tells its communicator. */
public interface Launcher {
  /** A launcher with no settings that never cancels. */
  Launcher NONE = new Launcher() {};

  /** Names the origin of {@link #settings} in messages, such as {@code Spark conf}. */
  default String settingsOrigin() {
    return "launcher";
  }

  /**
   * Returns settings that override the environment, and that a communicator's options override. A
   * key is a setting's name or its Spark key.
   */
  default Map<String, String> settings() {
    return Map.of();
  }

  /**
   * Returns values that hold in place of JCCL's defaults and of the environment, unless an option
   * or one of {@link #settings} gives another. Unlike those settings, they are not hidden by a
   * blank.
   */
  default Map<String, String> defaults() {
    return Map.of();
  }

  /**
   * Returns the launcher's name for this process, which is the value of {@code %e} in a setting.
   */
  default String executorId() {
    return Long.toString(ProcessHandle.current().pid());
  }

  /**
   * Returns whether the rank should stop. Every call and wait polls this, from any thread: keep it
   * cheap.
   */
  default boolean isCancelled() {
    return false;
  }

  /**
   * Returns the listener for the rank's metrics, trace and stall reports. JCCL asks once for each
   * communicator, splits included. With null, calls are not even timed.
   */
  default @Nullable CommunicatorListener listener() {
    return null;
  }
}

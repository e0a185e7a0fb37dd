package io.jccl.spark.internal.driver;

import io.jccl.internal.log.Version;
import io.jccl.spark.internal.wire.Plugins;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorAdded;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.jspecify.annotations.Nullable;

/**
 * Which executors have the plugin, and in which version. Spark counts an executor's slots before it
 * has loaded its plugins, and one that cannot load them exits.
 */
public final class Executors extends SparkListener {
  private final Map<String, String> versions = new TreeMap<>();
  private final Set<String> starting = new HashSet<>();
  private @Nullable String failedStart;

  Executors() {}

  synchronized void greet(String executorId, String version) {
    versions.put(executorId, version);
    starting.remove(executorId);
    failedStart = null;
  }

  /** Events may come later than the greeting. */
  @Override
  public synchronized void onExecutorAdded(SparkListenerExecutorAdded event) {
    if (!versions.containsKey(event.executorId())) {
      starting.add(event.executorId());
    }
  }

  @Override
  public synchronized void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    versions.remove(event.executorId());
    if (starting.remove(event.executorId())) {
      failedStart =
          "Executor %s ended while it started: %s".formatted(event.executorId(), event.reason());
    }
  }

  /** How many of these slots are on executors that have loaded the plugin. */
  public synchronized long loadedOf(int slots) {
    return (long) slots * versions.size() / Math.max(1, versions.size() + starting.size());
  }

  /** Empty once another executor has started well. */
  public synchronized Optional<String> failedStart() {
    return Optional.ofNullable(failedStart);
  }

  public synchronized void requireSameVersion() {
    versions.forEach((id, version) -> Plugins.requireSameVersion(Version.TEXT, id, version));
  }
}

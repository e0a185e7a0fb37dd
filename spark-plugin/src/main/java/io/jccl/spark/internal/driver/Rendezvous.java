package io.jccl.spark.internal.driver;

import io.jccl.spark.internal.wire.SparkSettings;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the tasks of each running stage attempt must agree on: settings and unique ids. */
final class Rendezvous {
  private static final class Stage {
    @Nullable SparkSettings settings;
    @Nullable String lastStall;
    final Map<Integer, Notice> notices = new HashMap<>();
  }

  private record Notice(String uniqueId, int readersLeft) {}

  private final Map<StageAttempt, Stage> stages = new HashMap<>();

  /** The first task to ask fixes the settings, so that a change in mid-job splits no ranks. */
  synchronized SparkSettings settings(StageAttempt key, Supplier<SparkSettings> current) {
    Stage stage = stage(key);
    if (stage.settings == null) {
      stage.settings = current.get();
    }
    return stage.settings;
  }

  /** Holds the id of the tasks' n-th communicator until that many ranks have fetched it. */
  synchronized void publish(StageAttempt key, int ordinal, String uniqueId, int readers) {
    if (readers > 0) {
      stage(key).notices.put(ordinal, new Notice(uniqueId, readers));
    }
  }

  /** Null means "not yet". */
  synchronized @Nullable String fetch(StageAttempt key, int ordinal) {
    Stage stage = stages.get(key);
    Notice notice = stage == null ? null : stage.notices.remove(ordinal);
    if (notice == null) {
      return null;
    }
    publish(key, ordinal, notice.uniqueId(), notice.readersLeft() - 1);
    return notice.uniqueId();
  }

  /** All ranks that wait for rank 0 report the same stall. */
  synchronized boolean isNews(StageAttempt key, String stall) {
    Stage stage = stage(key);
    boolean isNew = !stall.equals(stage.lastStall);
    stage.lastStall = stall;
    return isNew;
  }

  synchronized void forget(StageAttempt key) {
    stages.remove(key);
  }

  synchronized int size() {
    return stages.size();
  }

  private Stage stage(StageAttempt key) {
    return stages.computeIfAbsent(key, unused -> new Stage());
  }
}

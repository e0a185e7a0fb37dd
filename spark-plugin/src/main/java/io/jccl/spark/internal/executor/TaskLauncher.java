package io.jccl.spark.internal.executor;

import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** Ties one communicator of a task, and those split from it, to Spark's metrics and driver. */
final class TaskLauncher implements Launcher, CommunicatorListener {
  private final Launcher settings;
  private final TaskContext task;
  private final RankMetrics metrics =
      new RankMetrics(JcclExecutorPlugin.context().metricRegistry());
  private final Function<Peer, RankMetrics.OfPeer> countersOf = metrics::of;
  private final Map<Peer, RankMetrics.OfPeer> waits = new ConcurrentHashMap<>();
  private volatile @Nullable Status status;

  TaskLauncher(Launcher settings, TaskContext task) {
    this.settings = settings;
    this.task = task;
  }

  /** Once the communicator has failed, the lines of the report that follow the cause. */
  String lastCalls() {
    return Optional.ofNullable(status).map(Status::details).orElse("");
  }

  /** Throws if the communicator has failed, as it does when a peer freezes. */
  void throwIfFailed() {
    Optional.ofNullable(status).ifPresent(Status::throwIfFailed);
  }

  @Override
  public String settingsOrigin() {
    return settings.settingsOrigin();
  }

  @Override
  public Map<String, String> settings() {
    return settings.settings();
  }

  @Override
  public String executorId() {
    return settings.executorId();
  }

  @Override
  public boolean isCancelled() {
    return task.isInterrupted();
  }

  @Override
  public CommunicatorListener listener() {
    return this;
  }

  @Override
  public void onStart(Status started) {
    if (status == null) {
      status = started;
    }
  }

  @Override
  public void onCall(String operator, long bytes, long nanos) {
    metrics.addCall(operator, bytes, nanos);
  }

  @Override
  public void onWait(Peer peer, long nanos) {
    waits.computeIfAbsent(peer, countersOf).add(nanos);
  }

  @Override
  public void onStall(String report) {
    JcclExecutorPlugin.reportStall(task, report);
  }
}

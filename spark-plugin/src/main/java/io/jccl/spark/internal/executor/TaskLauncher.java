package io.jccl.spark.internal.executor;

import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.CommunicatorListener.Peer;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import javax.net.ssl.SSLEngineResult.Status;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Connects one communicator of a task, and those split from it, to Spark. It gives them Spark's
 * settings and the task's kill flag, counts their calls in Spark's metrics, and reports them to the
 * driver.
 */
final class TaskLauncher implements Launcher, CommunicatorListener {
  private final Launcher settings;
  private final TaskContext task;
  private final RankReporter reporter;
  private final RankMetrics metrics = RankMetrics.ofThisExecutor();
  private final Function<Peer, RankMetrics.PeerCounters> countersOf = metrics::of;
  private final Map<Peer, RankMetrics.PeerCounters> waits = new ConcurrentHashMap<>();
  private volatile @Nullable Status status;

  TaskLauncher(Launcher settings, TaskContext task, RankReporter reporter) {
    this.reporter = reporter;
    this.settings = settings;
    this.task = task;
  }

  /**
   * Returns the part of the communicator's failure report that lists each rank's last call, or an
   * empty string if the communicator has not failed.
   */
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
  public Map<String, String> defaults() {
    return settings.defaults();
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
    reporter.addCall(operator, bytes, nanos);
  }

  @Override
  public void onAlgorithm(String operator, String algorithm) {
    reporter.addAlgorithm(operator, algorithm);
  }

  @Override
  public void onWait(Peer peer, long nanos) {
    waits.computeIfAbsent(peer, countersOf).add(nanos);
    reporter.addWait(peer, nanos);
  }

  @Override
  public void onStall(String report) {
    reporter.reportStall(report);
  }
}

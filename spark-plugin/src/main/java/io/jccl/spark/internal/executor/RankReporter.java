package io.jccl.spark.internal.executor;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.spark.internal.wire.RankReport;
import io.jccl.spark.internal.wire.Request;
import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.CommunicatorListener.Peer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.slf4j.LoggerFactory;

/**
 * Counts what one task's communicators do, and tells the driver: at intervals, at a stall, and when
 * the task ends. Counting allocates nothing once a peer or an algorithm has been seen.
 */
final class RankReporter {
  private static final long LEAST_INTERVAL_MILLIS = 2_000;

  /** The interval grows with the ranks, so that the driver gets at most 50 reports a second. */
  private static final long INTERVAL_MILLIS_PER_RANK = 20;

  /** A report names only the peers that the rank has waited for longest. */
  private static final int PEERS_REPORTED = 16;

  private static final ScheduledThreadPoolExecutor TIMER = newTimer();

  private record Totals(
      AtomicLong count, AtomicLong bytes, AtomicLong nanos, Set<String> algorithms) {
    Totals() {
      this(new AtomicLong(), new AtomicLong(), new AtomicLong(), ConcurrentHashMap.newKeySet());
    }
  }

  private final TaskContext task;
  private final String inboxAddress;
  private final Map<String, Totals> operators = new HashMap<>();
  private final Map<Peer, AtomicLong> waitNanos = new ConcurrentHashMap<>();

  /**
   * {@code inboxAddress} is empty if the task has called {@code Jccl.communicator()} before any
   * job's code.
   */
  RankReporter(TaskContext task, String inboxAddress) {
    this.task = task;
    this.inboxAddress = inboxAddress;
    CommunicatorListener.OPERATORS.forEach(name -> operators.put(name, new Totals()));
  }

  /** The timer's thread ends when no rank has run for a while. */
  private static ScheduledThreadPoolExecutor newTimer() {
    var timer =
        new ScheduledThreadPoolExecutor(
            1, BasicThreadFactory.builder().namingPattern("jccl-reports").daemon(true).build());
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(10, TimeUnit.SECONDS);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }

  /** Reports from now until the task ends, and names the transports of this communicator. */
  void start(Communicator first) {
    long interval = Math.max(LEAST_INTERVAL_MILLIS, INTERVAL_MILLIS_PER_RANK * first.size());
    ScheduledFuture<?> reports =
        TIMER.scheduleWithFixedDelay(
            () -> DriverLink.send(Request.REPORT, argumentsWith(report(first).toMessage())),
            LEAST_INTERVAL_MILLIS / 4,
            interval,
            TimeUnit.MILLISECONDS);
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            unused -> {
              reports.cancel(false);
              try {
                // Waiting for the answer gets the figures to the driver before the job ends.
                DriverLink.ask(Request.REPORT, argumentsWith(report(first).toMessage()));
              } catch (JcclException e) {
                LoggerFactory.getLogger("io.jccl")
                    .debug("The driver did not get a rank's figures", e);
              }
            });
  }

  private Object[] argumentsWith(Object report) {
    return new Object[] {task.stageId(), task.stageAttemptNumber(), inboxAddress, report};
  }

  /** Has the driver log a stall. It does not wait, since a network thread may call it. */
  void reportStall(String report) {
    DriverLink.send(Request.STALL, argumentsWith(report));
  }

  void addCall(String operator, long bytes, long nanos) {
    Totals totals = Objects.requireNonNull(operators.get(operator));
    totals.count.incrementAndGet();
    totals.bytes.addAndGet(bytes);
    totals.nanos.addAndGet(nanos);
  }

  void addAlgorithm(String operator, String algorithm) {
    Set<String> known = Objects.requireNonNull(operators.get(operator)).algorithms;
    // Unlike add, contains takes no lock.
    if (!known.contains(algorithm)) {
      known.add(algorithm);
    }
  }

  void addWait(Peer peer, long nanos) {
    waitNanos.computeIfAbsent(peer, unused -> new AtomicLong()).addAndGet(nanos);
  }

  private RankReport report(Communicator first) {
    Map<String, RankReport.Calls> calls = new HashMap<>();
    operators.forEach(
        (name, totals) -> {
          if (totals.count.get() > 0) {
            calls.put(
                name,
                new RankReport.Calls(
                    totals.count.get(),
                    totals.bytes.get(),
                    totals.nanos.get(),
                    List.copyOf(totals.algorithms)));
          }
        });
    Map<Integer, Long> longestWaits =
        waitNanos.entrySet().stream()
            .map(wait -> Map.entry(wait.getKey().rank(), wait.getValue().get()))
            .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
            .limit(PEERS_REPORTED)
            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, Long::sum));
    String connection = first.describe().replaceFirst("^rank \\d+ of \\d+ (over )?", "");
    return new RankReport(
        first.rank(),
        first.size(),
        TaskRank.host(),
        SparkEnv.get().executorId(),
        connection,
        calls,
        longestWaits);
  }
}

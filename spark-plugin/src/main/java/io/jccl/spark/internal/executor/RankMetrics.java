package io.jccl.spark.internal.executor;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import io.jccl.spi.CommunicatorListener;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/**
 * Counts the calls and waits of all ranks of an executor, in the plugin's registry of Spark
 * metrics. Counting allocates nothing.
 */
final class RankMetrics {
  private record OperatorCounters(Counter calls, Counter bytes, Counter nanos) {}

  /** The counters that a wait for one peer adds to. */
  record PeerCounters(Counter byRank, Counter byExecutor) {
    void add(long nanos) {
      byRank.inc(nanos);
      byExecutor.inc(nanos);
    }
  }

  private final MetricRegistry registry;
  private final Map<String, OperatorCounters> operators;

  /** All instances on one registry count with the same counters. */
  RankMetrics(MetricRegistry registry) {
    this.registry = registry;
    operators =
        CommunicatorListener.OPERATORS.stream()
            .collect(Collectors.toMap(name -> name, name -> of(name, registry)));
  }

  /**
   * Creates the operators' counters. The plugin must call this during its {@code init}, since Spark
   * publishes a plugin's registry only if it is not empty afterwards.
   */
  static void register(MetricRegistry registry) {
    CommunicatorListener.OPERATORS.forEach(name -> of(name, registry));
  }

  private static OperatorCounters of(String operator, MetricRegistry registry) {
    return new OperatorCounters(
        registry.counter(operator + ".calls"),
        registry.counter(operator + ".bytes"),
        registry.counter(operator + ".nanos"));
  }

  void addCall(String operator, long bytes, long nanos) {
    OperatorCounters counters = Objects.requireNonNull(operators.get(operator));
    counters.calls.inc();
    counters.bytes.inc(bytes);
    counters.nanos.inc(nanos);
  }

  PeerCounters of(CommunicatorListener.Peer peer) {
    return new PeerCounters(
        registry.counter("wait.rank." + peer.rank() + ".nanos"),
        registry.counter("wait.executor." + peer.executorId() + ".nanos"));
  }
}

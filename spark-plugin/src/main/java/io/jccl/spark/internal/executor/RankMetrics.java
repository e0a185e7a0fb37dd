package io.jccl.spark.internal.executor;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import io.jccl.spi.CommunicatorListener;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** The totals of all ranks of an executor, in the plugin's registry. Counting allocates nothing. */
final class RankMetrics {
  private record OfOperator(Counter calls, Counter bytes, Counter nanos) {}

  /** The counters that a wait for one peer adds to. */
  record OfPeer(Counter byRank, Counter byExecutor) {
    void add(long nanos) {
      byRank.inc(nanos);
      byExecutor.inc(nanos);
    }
  }

  private final MetricRegistry registry;
  private final Map<String, OfOperator> operators;

  /** All instances on one registry count with the same counters. */
  RankMetrics(MetricRegistry registry) {
    this.registry = registry;
    operators =
        CommunicatorListener.OPERATORS.stream()
            .collect(Collectors.toMap(name -> name, name -> of(name, registry)));
  }

  /** Spark publishes a plugin's registry only if it holds something when the plugin has started. */
  static void register(MetricRegistry registry) {
    CommunicatorListener.OPERATORS.forEach(name -> of(name, registry));
  }

  private static OfOperator of(String operator, MetricRegistry registry) {
    return new OfOperator(
        registry.counter(operator + ".calls"),
        registry.counter(operator + ".bytes"),
        registry.counter(operator + ".nanos"));
  }

  void addCall(String operator, long bytes, long nanos) {
    OfOperator counters = Objects.requireNonNull(operators.get(operator));
    counters.calls.inc();
    counters.bytes.inc(bytes);
    counters.nanos.inc(nanos);
  }

  OfPeer of(CommunicatorListener.Peer peer) {
    return new OfPeer(
        registry.counter("wait.rank." + peer.rank() + ".nanos"),
        registry.counter("wait.executor." + peer.executorId() + ".nanos"));
  }
}

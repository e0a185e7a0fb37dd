package io.jccl.benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;

/** Contenders that take turns. Each gives a figure in milliseconds per round. */
final class Rounds {
  private final Map<String, DoubleSupplier> contenders = new LinkedHashMap<>();
  private final Map<String, List<Double>> figures = new HashMap<>();

  Rounds add(String name, DoubleSupplier contender) {
    contenders.put(name, contender);
    return this;
  }

  /** Forgets the figures of earlier runs, which so serve to warm up. */
  void run(int rounds) {
    figures.clear();
    for (int round = 1; round <= rounds; round++) {
      for (var each : contenders.entrySet()) {
        double millis = each.getValue().getAsDouble();
        figures.computeIfAbsent(each.getKey(), name -> new ArrayList<>()).add(millis);
        System.err.printf(
            Locale.ROOT, "round %d of %d, %s: %.2f ms%n", round, rounds, each.getKey(), millis);
      }
    }
  }

  double median(String name) {
    return median(requireNonNull(figures.get(name)).stream().mapToDouble(millis -> millis));
  }

  /** The median, and the range of the rounds. */
  String describe(String name) {
    var all = requireNonNull(figures.get(name)).stream().mapToDouble(x -> x).summaryStatistics();
    return String.format(
        Locale.ROOT, "%.1f (%.1f to %.1f)", median(name), all.getMin(), all.getMax());
  }

  static double median(DoubleStream values) {
    double[] sorted = values.sorted().toArray();
    return sorted[sorted.length / 2];
  }

  static double millisEach(int times, Runnable work) {
    long start = System.nanoTime();
    for (int i = 0; i < times; i++) {
      work.run();
    }
    return (System.nanoTime() - start) / 1e6 / times;
  }
}

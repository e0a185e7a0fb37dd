package io.jccl.tools.replay;

import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;

/**
 * The table of how long the steps took. Steps with the same title share a row, which shows their
 * slowest rank.
 */
final class Times {
  private final Map<String, LongSummaryStatistics> rows = new LinkedHashMap<>();
  private long totalNanos;

  static Times of(List<ReplayStep> steps, long[] nanos) {
    Times times = new Times();
    for (int i = 0; i < nanos.length; i++) {
      times
          .rows
          .computeIfAbsent(steps.get(i).title(), title -> new LongSummaryStatistics())
          .accept(nanos[i]);
      times.totalNanos += nanos[i];
    }
    return times;
  }

  void addRank(Times rank) {
    rank.rows.forEach(
        (title, row) ->
            rows.merge(title, row, (one, other) -> one.getSum() < other.getSum() ? other : one));
    totalNanos = Math.max(totalNanos, rank.totalNanos);
  }

  void print(PrintWriter out) {
    out.printf("%8s %11s %11s %11s  %s%n", "calls", "total ms", "mean us", "max us", "call");
    rows.forEach(
        (title, row) ->
            out.printf(
                Locale.ROOT,
                "%8d %11.3f %11.1f %11.1f  %s%n",
                row.getCount(),
                row.getSum() / 1e6,
                row.getAverage() / 1e3,
                row.getMax() / 1e3,
                title));
    out.printf(Locale.ROOT, "%8s %11.3f  on the slowest rank%n", "all", totalNanos / 1e6);
  }
}

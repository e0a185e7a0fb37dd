package io.jccl.internal.topology;

import io.jccl.internal.settings.PathLevel;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A path between two devices, or one link of it.
 *
 * @param type that of its worst step
 * @param gigabytesPerSecond that of its narrowest link
 */
public record Route(PathLevel type, double gigabytesPerSecond) {
  static final Route LOCAL = new Route(PathLevel.LOC, Double.POSITIVE_INFINITY);

  /** The widest first, then the best type. */
  static final Comparator<Route> BEST_FIRST =
      Comparator.comparingDouble(Route::gigabytesPerSecond).reversed().thenComparing(Route::type);

  Route then(Route next) {
    return new Route(
        type.compareTo(next.type) > 0 ? type : next.type,
        Math.min(gigabytesPerSecond, next.gigabytesPerSecond));
  }

  /**
   * The positions of the routes, best first. Among k equals, number {@code turn} mod k leads, so
   * that users with different turns spread over them.
   */
  static List<Integer> ranking(List<Route> routes, int turn) {
    List<Integer> ranking = new ArrayList<>(IntStream.range(0, routes.size()).boxed().toList());
    ranking.sort(Comparator.comparing(routes::get, BEST_FIRST));
    int first = 0;
    while (first < ranking.size()) {
      int equals = Collections.frequency(routes, routes.get(ranking.get(first)));
      Collections.rotate(ranking.subList(first, first + equals), -turn);
      first += equals;
    }
    return ranking;
  }

  /** The GB/s to three digits, or a dash where no link limits them. */
  public String bandwidthText() {
    return Double.isInfinite(gigabytesPerSecond)
        ? "-"
        : BigDecimal.valueOf(gigabytesPerSecond)
            .round(new MathContext(3))
            .stripTrailingZeros()
            .toPlainString();
  }

  @Override
  public String toString() {
    return type + " " + bandwidthText() + " GB/s";
  }
}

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
 * A path between two devices of a machine, or one link of such a path.
 *
 * @param type the type of its most distant link
 * @param gigabytesPerSecond the bandwidth of its slowest link
 */
public record DevicePath(PathLevel type, double gigabytesPerSecond) {
  static final DevicePath LOCAL = new DevicePath(PathLevel.LOC, Double.POSITIVE_INFINITY);

  /** Orders paths by falling bandwidth, and then nearest first. */
  static final Comparator<DevicePath> BEST_FIRST =
      Comparator.comparingDouble(DevicePath::gigabytesPerSecond)
          .reversed()
          .thenComparing(DevicePath::type);

  DevicePath then(DevicePath next) {
    return new DevicePath(
        type.compareTo(next.type) > 0 ? type : next.type,
        Math.min(gigabytesPerSecond, next.gigabytesPerSecond));
  }

  /**
   * Returns the indices of the paths, best first. Among k equal paths, the one at {@code rotation}
   * modulo k comes first, so that callers with different rotations spread over them.
   */
  static List<Integer> ranking(List<DevicePath> paths, int rotation) {
    List<Integer> ranking = new ArrayList<>(IntStream.range(0, paths.size()).boxed().toList());
    ranking.sort(Comparator.comparing(paths::get, BEST_FIRST));
    int first = 0;
    while (first < ranking.size()) {
      int equals = Collections.frequency(paths, paths.get(ranking.get(first)));
      Collections.rotate(ranking.subList(first, first + equals), -rotation);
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

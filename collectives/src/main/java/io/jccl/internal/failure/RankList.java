package io.jccl.internal.failure;

import java.util.BitSet;
import java.util.StringJoiner;

/** Writes sets of ranks for error messages and logs. */
public final class RankList {
  private static final int MAX_RUNS = 20;

  private RankList() {}

  /** Returns a text such as {@code rank 2} or {@code ranks 0, 1, 4-9}. */
  public static String of(BitSet ranks) {
    StringJoiner text = new StringJoiner(", ", ranks.cardinality() == 1 ? "rank " : "ranks ", "");
    int first = ranks.nextSetBit(0);
    for (int runs = 0; first >= 0 && runs < MAX_RUNS; runs++) {
      int end = ranks.nextClearBit(first);
      boolean isRun = end - first > 2;
      text.add(isRun ? first + "-" + (end - 1) : Integer.toString(first));
      first = ranks.nextSetBit(isRun ? end : first + 1);
    }
    return first < 0
        ? text.toString()
        : text + " and " + ranks.get(first, ranks.length()).cardinality() + " more";
  }

  /** The ranks below {@code size} that are not among these. */
  public static BitSet others(BitSet ranks, int size) {
    BitSet others = ranks.get(0, size);
    others.flip(0, size);
    return others;
  }
}

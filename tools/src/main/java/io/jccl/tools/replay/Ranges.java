package io.jccl.tools.replay;

import java.util.Arrays;
import java.util.stream.IntStream;

/** The ranges of one buffer that a collective reads or writes, in elements. */
final class Ranges {
  final long[] counts;
  final long[] offsets;
  private final long length;

  private Ranges(long[] counts, long[] offsets) {
    this.counts = counts;
    this.offsets = offsets;
    this.length =
        IntStream.range(0, counts.length).mapToLong(i -> offsets[i] + counts[i]).max().orElse(0);
  }

  /** Returns one range that begins at the start of the buffer. */
  static Ranges whole(long count) {
    return new Ranges(new long[] {count}, new long[1]);
  }

  /**
   * Reads the counts and offsets, one of each for every rank, from the trace line of an operator
   * such as AllGatherV. The side is {@code input} or {@code output}.
   */
  static Ranges listed(Fields fields, String side, int size) {
    return new Ranges(
        fields.counts(side + ".counts", size), fields.counts(side + ".offsets", size));
  }

  /** Returns ranges that follow each other with no gap. */
  static Ranges packed(long[] counts) {
    long[] offsets = new long[counts.length];
    Arrays.setAll(offsets, i -> i == 0 ? 0 : offsets[i - 1] + counts[i - 1]);
    return new Ranges(counts, offsets);
  }

  /** Returns the length of the shortest buffer that holds all the ranges. */
  long length() {
    return length;
  }
}

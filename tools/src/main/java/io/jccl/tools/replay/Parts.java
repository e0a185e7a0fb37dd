package io.jccl.tools.replay;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The ranges of one buffer of a collective, in elements. */
final class Parts {
  final long[] counts;
  final long[] offsets;
  private final long length;

  private Parts(long[] counts, long[] offsets) {
    this.counts = counts;
    this.offsets = offsets;
    this.length =
        IntStream.range(0, counts.length).mapToLong(i -> offsets[i] + counts[i]).max().orElse(0);
  }

  /** One range, from the start. */
  static Parts whole(long count) {
    return new Parts(new long[] {count}, new long[1]);
  }

  /** As a V operator lists them for its {@code input} or {@code output}. */
  static Parts listed(Fields fields, String side, int size) {
    return new Parts(
        toArray(fields.counts(side + ".counts", size)),
        toArray(fields.counts(side + ".offsets", size)));
  }

  /** Ranges that lie one after another. */
  static Parts packed(long[] counts) {
    long[] offsets = new long[counts.length];
    Arrays.setAll(offsets, i -> i == 0 ? 0 : offsets[i - 1] + counts[i - 1]);
    return new Parts(counts, offsets);
  }

  static long[] toArray(List<Long> numbers) {
    return numbers.stream().mapToLong(Long::longValue).toArray();
  }

  /** The shortest buffer that holds them all. */
  long length() {
    return length;
  }
}

package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.Parameter;
import io.jccl.training.internal.model.ParameterRange;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Consecutive parameters whose gradients are reduced in one collective call: whole layers, or one
 * sparse table.
 *
 * @param counts the length of each rank's part, for a sharded update
 * @param offsets the index in the bucket at which each of those parts begins
 * @param isSparse whether this is a sparse table. Every rank then updates all of it, and so no rank
 *     has a part
 */
record Bucket(
    List<Parameter> parameters,
    long start,
    long end,
    long[] counts,
    long[] offsets,
    boolean isSparse) {

  /**
   * Returns the buckets in the order in which backpropagation finishes them, and then the tables.
   * Only a bucket that begins the model or follows a table may be shorter than {@code minLength}
   * weights.
   */
  @SuppressWarnings("ReferenceEquality") // A framework's layers may be equal by value.
  static List<Bucket> of(
      List<Parameter> all, List<EmbeddingTable> tables, long minLength, int ranks) {
    Predicate<Parameter> isTable =
        each ->
            each.end() > each.start()
                && tables.stream().anyMatch(table -> table.start() == each.start());
    List<Bucket> buckets = new ArrayList<>();
    for (int first = all.size() - 1, past = all.size(); first >= 0; first--) {
      long start = all.get(first).start();
      long end = all.get(past - 1).end();
      if (isTable.test(all.get(first))) {
        past = first;
      } else if (first == 0
          || isTable.test(all.get(first - 1))
          || (end - start >= minLength && all.get(first - 1).layer() != all.get(first).layer())) {
        buckets.add(split(all.subList(first, past), start, end, ranks));
        past = first;
      }
    }
    for (Parameter table : all.stream().filter(isTable).toList()) {
      long[] none = new long[ranks];
      buckets.add(new Bucket(List.of(table), table.start(), table.end(), none, none, true));
    }
    return buckets;
  }

  private static Bucket split(List<Parameter> parameters, long start, long end, int ranks) {
    long[] bounds =
        IntStream.rangeClosed(0, ranks).mapToLong(rank -> (end - start) * rank / ranks).toArray();
    return new Bucket(
        parameters,
        start,
        end,
        IntStream.range(0, ranks).mapToLong(rank -> bounds[rank + 1] - bounds[rank]).toArray(),
        IntStream.range(0, ranks).mapToLong(rank -> bounds[rank]).toArray(),
        false);
  }

  long length() {
    return end - start;
  }

  /** Returns the slice of one of the model's flat arrays that belongs to this bucket. */
  Buffer sliceOf(Buffer whole) {
    return whole.slice(start, length());
  }

  /** Returns the ranges that a rank updates in a sharded update. */
  List<ParameterRange> rangesOf(int rank) {
    long from = start + offsets[rank];
    long to = isSparse ? end : from + counts[rank];
    return parameters.stream()
        .map(
            each ->
                new ParameterRange(each, Math.max(from, each.start()), Math.min(to, each.end())))
        .filter(range -> range.length() > 0)
        .toList();
  }
}

package io.jccl.dl4j.internal.sync;

import io.jccl.dl4j.internal.network.Parameter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Whole layers whose gradients travel in one call.
 *
 * @param counts for a sharded updater, the length of each rank's part
 * @param offsets where in the bucket those parts begin
 */
record Bucket(List<Parameter> parameters, long start, long end, long[] counts, long[] offsets) {

  /** In the order in which backpropagation finishes them. Only the last may be shorter. */
  @SuppressWarnings("ReferenceEquality") // DL4J's layers are equal by value.
  static List<Bucket> of(List<Parameter> all, long leastLength, int ranks) {
    List<Bucket> buckets = new ArrayList<>();
    for (int first = all.size() - 1, past = all.size(); first >= 0; first--) {
      long start = all.get(first).start();
      long end = all.get(past - 1).end();
      if (first == 0
          || (end - start >= leastLength && all.get(first - 1).layer() != all.get(first).layer())) {
        buckets.add(split(all.subList(first, past), start, end, ranks));
        past = first;
      }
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
        IntStream.range(0, ranks).mapToLong(rank -> bounds[rank]).toArray());
  }

  long length() {
    return end - start;
  }
}

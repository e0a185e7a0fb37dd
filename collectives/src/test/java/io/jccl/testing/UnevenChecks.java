package io.jccl.testing;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Checks the V operators as {@link Checks} does the others. Some parts are empty, and all lie in
 * reverse order with gaps between them.
 */
final class UnevenChecks {
  private final Communicator comm;
  private final ElementType type;
  private final Reference reference;
  private final long scale;
  private final int rank;

  UnevenChecks(Communicator comm, ElementType type, long scale) {
    this.comm = comm;
    this.type = type;
    this.reference = new Reference(type, comm.size());
    this.scale = scale;
    this.rank = comm.rank();
  }

  private long[] row(int from) {
    return IntStream.range(0, comm.size())
        .mapToLong(to -> scale * ((2 * from + to + 1) % 3))
        .toArray();
  }

  private long[] column(int to) {
    return IntStream.range(0, comm.size()).mapToLong(from -> row(from)[to]).toArray();
  }

  private static long[] offsets(long[] counts) {
    return IntStream.range(0, counts.length)
        .mapToLong(i -> Arrays.stream(counts, i + 1, counts.length).map(count -> count + 1).sum())
        .toArray();
  }

  private Buffer whole(long[] counts, int turn) {
    Buffer buffer =
        MemoryKind.any(comm, rank + turn, type, Arrays.stream(counts).sum() + counts.length);
    reference.fillInput(buffer, rank);
    return buffer;
  }

  void reduceScatterV(ReduceOp op, boolean inPlace) {
    long[] counts = row(0);
    long[] offsets = offsets(counts);
    try (Buffer input = whole(counts, 0);
        Buffer output =
            inPlace
                ? input.slice(offsets[rank], counts[rank])
                : MemoryKind.any(comm, rank, type, counts[rank])) {
      comm.reduceScatterV(input, counts, offsets, output, op);
      reference.assertReduced(output, op, offsets[rank]);
    }
  }

  void allGatherV(boolean inPlace) {
    long[] counts = row(1);
    long[] offsets = offsets(counts);
    try (Buffer output = whole(counts, 1);
        Buffer input =
            inPlace
                ? output.slice(offsets[rank], counts[rank])
                : MemoryKind.any(comm, rank, type, counts[rank])) {
      reference.fillInput(input, rank);
      comm.allGatherV(input, output, counts, offsets);
      for (int from = 0; from < counts.length; from++) {
        reference.assertCopied(output.slice(offsets[from], counts[from]), from, 0);
        long gap = offsets[from] + counts[from];
        reference.assertCopied(output.slice(gap, 1), rank, gap);
      }
    }
  }

  void allToAllV() {
    long[] counts = column(rank);
    long[] offsets = offsets(counts);
    try (Buffer input = whole(row(rank), 2);
        Buffer output = whole(counts, 3)) {
      comm.allToAllV(input, row(rank), offsets(row(rank)), output, counts, offsets);
      for (int from = 0; from < counts.length; from++) {
        reference.assertCopied(
            output.slice(offsets[from], counts[from]), from, offsets(row(from))[rank]);
      }
    }
  }

  void allToAllVC() {
    long[] counts = column(rank);
    try (Buffer input = whole(row(rank), 3);
        Buffer output = whole(counts, 2)) {
      comm.allToAllVC(
          input,
          output,
          IntStream.range(0, counts.length).mapToObj(this::row).toArray(long[][]::new));
      for (int from = 0; from < counts.length; from++) {
        Buffer part = output.slice(Arrays.stream(counts, 0, from).sum(), counts[from]);
        reference.assertCopied(part, from, Arrays.stream(row(from), 0, rank).sum());
      }
    }
  }
}

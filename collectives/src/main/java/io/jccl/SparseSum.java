package io.jccl;

import io.jccl.internal.memory.Region;
import io.jccl.presets.HostKernels;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * One sparse all-reduce, made of dense collectives. The ranks first exchange their numbers of rows,
 * and so all take the same one of three ways, which is the one that moves the fewest bytes:
 *
 * <ol>
 *   <li>They gather all indices and all rows, and each rank adds the rows up in rank order.
 *   <li>If the indices show that many ranks have the same rows, they all-reduce the <i>union</i>,
 *       which is the rows that any rank has.
 *   <li>If they have so many rows that the whole table would cost less than gathering, they find
 *       the union by an all-reduce of one flag for each row of the table, and all-reduce that
 *       union.
 * </ol>
 *
 * <p>The costs count a gathered byte once, and an all-reduced byte twice.
 */
final class SparseSum {
  private static final int HEADER_LENGTH = 4;

  private final Communicator comm;
  private final Arguments arguments;
  private final SparseRows input;
  private final ElementType type;
  private final int width;
  private final long rowBytes;

  SparseSum(Communicator comm, Arguments arguments, SparseRows input) {
    this.comm = comm;
    this.arguments = arguments;
    this.input = input;
    type = input.values().type();
    width = input.width();
    rowBytes = (long) width * type.bytes();
  }

  SparseRows run() {
    long[] given = input.indices();
    long[] own = sortedDistinct(given);
    try (Buffer ownValues = allocate(own.length)) {
      try (Buffer copy = allocate(given.length)) {
        input.values().copyTo(copy);
        addRows(given, copy, own, ownValues);
      }
      return sum(own, ownValues);
    }
  }

  private SparseRows sum(long[] own, Buffer ownValues) {
    long[] counts = exchangeCounts(own.length);
    long total = LongStream.of(counts).sum();
    if ((double) total * (Long.BYTES + rowBytes) > 2.0 * input.tableRows() * (1 + rowBytes)) {
      return allReduce(unionByFlags(own), own, ownValues);
    }
    long[] all = new long[Math.toIntExact(total)];
    gather(Buffer.of(own), Buffer.of(all), counts, 1);
    long[] union = sortedDistinct(all);
    if (total > 2L * union.length) {
      return allReduce(union, own, ownValues);
    }
    try (Buffer allValues = allocate(total)) {
      gather(ownValues, allValues, counts, width);
      return rowsAt(union, all, allValues);
    }
  }

  /** Returns each rank's number of rows, and refuses on all ranks if their tables differ. */
  private long[] exchangeCounts(int count) {
    long[] header = {count, input.tableRows(), width, type.ordinal()};
    long[] headers = new long[HEADER_LENGTH * comm.size()];
    comm.allGather(Buffer.of(header), Buffer.of(headers));
    long[] counts = new long[comm.size()];
    for (int rank = 0; rank < counts.length; rank++) {
      int at = rank * HEADER_LENGTH;
      counts[rank] = headers[at];
      if (!Arrays.equals(headers, 1, HEADER_LENGTH, headers, at + 1, at + HEADER_LENGTH)) {
        throw arguments.refusal(
            "allReduceSparse needs one table, but rank 0 has %s and rank %s has %s"
                .formatted(describe(headers, 0), rank, describe(headers, at)));
      }
    }
    return counts;
  }

  private static String describe(long[] headers, int at) {
    return "%s rows of %s %s"
        .formatted(headers[at + 1], headers[at + 2], ElementType.values()[(int) headers[at + 3]]);
  }

  private void gather(Buffer own, Buffer all, long[] rows, int elementsPerRow) {
    long[] counts = LongStream.of(rows).map(count -> count * elementsPerRow).toArray();
    long[] offsets = new long[counts.length];
    Arrays.setAll(offsets, i -> i == 0 ? 0 : offsets[i - 1] + counts[i - 1]);
    comm.allGatherV(own, all, counts, offsets);
  }

  private long[] unionByFlags(long[] own) {
    byte[] flags = new byte[Math.toIntExact(input.tableRows())];
    for (long index : own) {
      flags[(int) index] = 1;
    }
    comm.allReduce(Buffer.of(flags), ReduceOp.MAX);
    return IntStream.range(0, flags.length).filter(row -> flags[row] != 0).asLongStream().toArray();
  }

  private SparseRows allReduce(long[] union, long[] own, Buffer ownValues) {
    SparseRows sum = rowsAt(union, own, ownValues);
    try {
      comm.allReduce(sum.values(), ReduceOp.SUM);
      return sum;
    } catch (RuntimeException e) {
      sum.close();
      throw e;
    }
  }

  /** Returns new rows with the union's indices, which hold the sums of the given rows. */
  private SparseRows rowsAt(long[] union, long[] indices, Buffer values) {
    Buffer sums = allocate(union.length);
    addRows(indices, values, union, sums);
    return SparseRows.of(input.tableRows(), width, union, sums);
  }

  /**
   * Adds each row of the source to the target's row of the same index. The target's indices are
   * sorted, and include all of the source's.
   */
  private void addRows(long[] indices, Buffer source, long[] targetIndices, Buffer target) {
    int instructionSet = HostKernels.bestInstructionSet();
    // Regions give the addresses, since after Buffer.address() the collector would never free a
    // result that the user drops.
    Region from = new Region();
    Region to = new Region();
    try {
      source.holdToRead(from);
      target.holdToWrite(to);
      for (int i = 0; i < indices.length; i++) {
        long sum = to.span().address() + Arrays.binarySearch(targetIndices, indices[i]) * rowBytes;
        long row = from.span().address() + i * rowBytes;
        HostKernels.reduce(
            instructionSet, type.ordinal(), ReduceOp.SUM.ordinal(), sum, sum, row, width);
      }
    } finally {
      from.drop();
      to.drop();
    }
  }

  private Buffer allocate(long rows) {
    return Buffer.allocate(type, rows * width);
  }

  private static long[] sortedDistinct(long[] indices) {
    long[] sorted = indices.clone();
    Arrays.sort(sorted);
    int count = 0;
    for (long index : sorted) {
      if (count == 0 || sorted[count - 1] != index) {
        sorted[count++] = index;
      }
    }
    return Arrays.copyOf(sorted, count);
  }
}

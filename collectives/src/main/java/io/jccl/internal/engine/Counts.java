package io.jccl.internal.engine;

import io.jccl.internal.failure.Fault;
import io.jccl.internal.schedule.Operator;
import org.jspecify.annotations.Nullable;

/**
 * How many elements each share of a call has, and where each lies in the buffers. A <em>share</em>
 * is the part of the data that an operator treats as a unit. The shares are either <em>even</em>,
 * with one count for all, or listed by rank, as in the V operators. An instance is reused from call
 * to call.
 */
public final class Counts {
  /**
   * Each rank of an AlltoAllV knows only its own counts, yet all must choose the same algorithm. So
   * the tuner assumes that each pair exchanges this many bytes.
   */
  private static final long NOMINAL_PAIR_BYTES = 64 << 10;

  private final Extents input = new Extents();
  private final Extents output = new Extents();
  private long even;

  /**
   * Every pair's count in an AlltoAll, row by row. A rank needs it for shares that it only relays.
   */
  private long[] matrix = {};

  /**
   * Each rank's send counts and then its receive counts, which an AllGather before the call fills
   * in.
   */
  private long @Nullable [] gathered;

  void setEven(long count) {
    even = count;
    input.clear();
    output.clear();
    gathered = null;
  }

  public Extents input() {
    return input;
  }

  public Extents output() {
    return output;
  }

  public long even() {
    return even;
  }

  public long[] matrix() {
    return matrix;
  }

  /**
   * Takes the counts of an AlltoAllVC, in which rank i sends {@code rows[i][j]} elements to rank j.
   */
  public void setMatrix(long[][] rows, int rank) {
    int ranks = rows.length;
    resizeMatrix(ranks);
    for (int row = 0; row < ranks; row++) {
      System.arraycopy(rows[row], 0, matrix, row * ranks, ranks);
    }
    input.pack(matrix, rank * ranks, 1, ranks);
    output.pack(matrix, rank, ranks, ranks);
  }

  private void resizeMatrix(int ranks) {
    if (matrix.length != ranks * ranks) {
      matrix = new long[ranks * ranks];
    }
  }

  /**
   * Returns a table with this rank's counts, which an AllGather must complete in place. An
   * AlltoAllV needs it if its algorithm relays other ranks' shares.
   */
  public long[] tableToGather(int rank, int ranks) {
    long[] table = new long[Math.multiplyExact(2 * ranks, ranks)];
    System.arraycopy(input.counts(), 0, table, 2 * rank * ranks, ranks);
    System.arraycopy(output.counts(), 0, table, (2 * rank + 1) * ranks, ranks);
    gathered = table;
    return table;
  }

  /**
   * Fills the matrix from the gathered table, if there is one, and checks that senders and
   * receivers agree. The engine calls this just before the call runs.
   */
  public void takeGathered(int ranks) {
    long[] table = gathered;
    if (table == null) {
      return;
    }
    resizeMatrix(ranks);
    for (int from = 0; from < ranks; from++) {
      for (int to = 0; to < ranks; to++) {
        long sent = table[2 * from * ranks + to];
        long expected = table[(2 * to + 1) * ranks + from];
        if (sent != expected) {
          String text = "in AlltoAllV, rank %s expects %s elements from rank %s, which sends %s";
          throw Fault.mismatch(Fault.UNKNOWN, text.formatted(to, expected, from, sent))
              .toException();
        }
        matrix[from * ranks + to] = sent;
      }
    }
  }

  public boolean areEven() {
    return !input.isListed() && !output.isListed();
  }

  /** Returns a share's count. The indices are its places in the input and the output, or -1. */
  long ofShare(int share, int inputIndex, int outputIndex) {
    if (input.isListed() && inputIndex >= 0) {
      return input.counts()[inputIndex];
    }
    if (output.isListed() && outputIndex >= 0) {
      return output.counts()[outputIndex];
    }
    return areEven() ? even : matrix[share];
  }

  public long inputOffset(int index) {
    return input.offsetOf(index, even);
  }

  public long outputOffset(int index) {
    return output.offsetOf(index, even);
  }

  /** The counts that all ranks of a V operator must agree on, or null if there are none. */
  private long @Nullable [] common(Operator operator) {
    return switch (operator) {
      case REDUCE_SCATTER_V -> input.counts();
      case ALL_GATHER_V -> output.counts();
      case ALL_TO_ALL_VC -> matrix;
      default -> null;
    };
  }

  /**
   * Returns the count that ranks compare to detect mismatched calls: the even count, or a checksum
   * of the common counts.
   */
  long checksum(Operator operator) {
    long[] common = common(operator);
    if (common == null) {
      return even;
    }
    long checksum = 0;
    for (long count : common) {
      checksum = (checksum + count + 1) * 0x9E3779B97F4A7C15L;
      checksum ^= checksum >>> 32;
    }
    return checksum;
  }

  /** The size by which the tuner chooses. It is equal on all ranks whose calls match. */
  long tunedBytes(Operator operator, int ranks, int elementBytes) {
    if (operator == Operator.ALL_TO_ALL_V) {
      return NOMINAL_PAIR_BYTES * ranks;
    }
    long[] common = common(operator);
    if (common == null) {
      return even * elementBytes * (operator.hasOneShare() ? 1 : ranks);
    }
    long total = 0;
    for (long count : common) {
      total += count;
    }
    return total * elementBytes / (operator == Operator.ALL_TO_ALL_VC ? ranks : 1);
  }
}

package io.jccl.internal.engine;

import io.jccl.JcclException;
import io.jccl.internal.schedule.Operator;
import org.jspecify.annotations.Nullable;

/** How many elements each share of a call has, and where it lies. Reused from call to call. */
public final class Counts {
  /** The ranks of an AlltoAllV know no common size, so they all tune for this much per pair. */
  private static final long NOMINAL_PAIR_BYTES = 64 << 10;

  private final Extents input = new Extents();
  private final Extents output = new Extents();
  private long even;

  /** Every pair's count in an AlltoAll, by share; needed for shares that a rank only relays. */
  private long[] matrix = {};

  /**
   * Each rank's send counts and then its receive counts, once an earlier call has gathered them.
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

  /** For AlltoAllVC. */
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

  /** For an AlltoAllV that relays: returns the table that an AllGather must complete in place. */
  public long[] tableToGather(int rank, int ranks) {
    long[] table = new long[Math.multiplyExact(2 * ranks, ranks)];
    System.arraycopy(input.counts(), 0, table, 2 * rank * ranks, ranks);
    System.arraycopy(output.counts(), 0, table, (2 * rank + 1) * ranks, ranks);
    gathered = table;
    return table;
  }

  /** Just before the call runs. */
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
          throw new JcclException(
              "in AlltoAllV, rank %s expects %s elements from rank %s, which sends %s"
                  .formatted(to, expected, from, sent));
        }
        matrix[from * ranks + to] = sent;
      }
    }
  }

  boolean areEven() {
    return !input.isListed() && !output.isListed();
  }

  /** The indices are the share's places in the input and the output, or -1. */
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

  /** The counts that all ranks of a V operator must agree on; null if there are none. */
  private long @Nullable [] common(Operator operator) {
    return switch (operator) {
      case REDUCE_SCATTER_V -> input.counts();
      case ALL_GATHER_V -> output.counts();
      case ALL_TO_ALL_VC -> matrix;
      default -> null;
    };
  }

  /** For the signature: the even count, or a checksum of the common counts. */
  long digest(Operator operator) {
    long[] common = common(operator);
    if (common == null) {
      return even;
    }
    long digest = 0;
    for (long count : common) {
      digest = (digest + count + 1) * 0x9E3779B97F4A7C15L;
      digest ^= digest >>> 32;
    }
    return digest;
  }

  /** The size by which the tuner chooses. All ranks of a matching call get the same. */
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

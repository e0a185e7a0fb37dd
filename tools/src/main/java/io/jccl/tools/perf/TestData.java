package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.tools.perf.Workload.Origin;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Inputs that differ by rank and index, and the outputs that they must give. The values are so
 * small that sums and products are exact in every type and in any order.
 */
final class TestData {
  /** A prime, so that a misplaced block does not land on equal values. */
  private static final int PERIOD = 8191;

  /** The largest value that an int8 and a bfloat16 both hold, with all below it. */
  private static final int MOST = 127;

  /** How many ranks give more than 1 to a product, which is then at most 2 to this power. */
  private static final int MOST_FACTORS = 6;

  private final ElementType type;
  private final ReduceOp op;
  private final int ranks;
  private final ByteBuffer tile;
  private final Buffer tileView;
  private final double[] reduced;

  TestData(ElementType type, ReduceOp op, int ranks) {
    this.type = type;
    this.op = op;
    this.ranks = ranks;
    this.tile = ByteBuffer.allocate(PERIOD * type.bytes()).order(ByteOrder.nativeOrder());
    this.tileView = Buffer.of(tile, type);
    this.reduced = IntStream.range(0, PERIOD).mapToDouble(this::reduce).toArray();
  }

  private int value(int rank, int phase) {
    int random = new SplittableRandom((long) rank * PERIOD + phase).nextInt(Integer.MAX_VALUE);
    int turn = (rank + phase) % ranks;
    return switch (op) {
      case SUM, AVG -> turn < MOST ? random % (Math.max(1, MOST / ranks) + 1) : 0;
      case PROD -> turn < MOST_FACTORS ? 1 + random % 2 : 1;
      case MIN, MAX -> random % (MOST + 1);
    };
  }

  private double reduce(int phase) {
    IntStream values = IntStream.range(0, ranks).map(rank -> value(rank, phase));
    return switch (op) {
      case SUM -> values.sum();
      case PROD -> values.reduce(1, (a, b) -> a * b);
      case MIN -> values.min().orElseThrow();
      case MAX -> values.max().orElseThrow();
      case AVG ->
          type.isFloatingPoint()
              ? values.average().orElseThrow()
              : Math.floorDiv(values.sum(), ranks);
    };
  }

  void fill(Buffer input, int rank) {
    tile.clear();
    for (int phase = 0; phase < PERIOD; phase++) {
      Numbers.put(tile, type, value(rank, phase));
    }
    repeatTileOver(input);
  }

  /** Fills an output with what no result is, so that a call that skips a part is caught. */
  void spoil(Buffer output) {
    Arrays.fill(tile.array(), (byte) 0xff);
    repeatTileOver(output);
  }

  private void repeatTileOver(Buffer buffer) {
    for (long at = 0; at < buffer.count(); ) {
      // Each trip to a GPU is slow, so there the part that is done doubles.
      Buffer source = at > 0 && buffer.isOnGpu() ? buffer.slice(0, at) : tileView;
      long count = Math.min(source.count(), buffer.count() - at);
      source.slice(0, count).copyTo(buffer.slice(at, count));
      at += count;
    }
  }

  long countWrong(Buffer part, Origin origin) {
    boolean isReduced = origin.rank() == Origin.ALL_RANKS;
    double[] expected =
        isReduced
            ? reduced
            : IntStream.range(0, PERIOD).mapToDouble(at -> value(origin.rank(), at)).toArray();
    double tolerance =
        isReduced && op == ReduceOp.AVG ? (ranks + 2) * Numbers.roundingError(type) : 0;
    int firstPhase = (int) (origin.part() * part.count() % PERIOD);
    long wrong = 0;
    for (long at = 0; at < part.count(); at += PERIOD) {
      long count = Math.min(PERIOD, part.count() - at);
      part.slice(at, count).copyTo(tileView.slice(0, count));
      tile.clear();
      for (int i = 0; i < count; i++) {
        double wanted = expected[(firstPhase + i) % PERIOD];
        wrong += Math.abs(Numbers.get(tile, type) - wanted) <= tolerance * wanted ? 0 : 1;
      }
    }
    return wrong;
  }
}

package io.jccl.internal.memory;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.presets.HostKernels;
import io.jccl.spi.Span;

/**
 * Applies the native kernels to spans. Arrays and partial results pass through tiles small enough
 * to stay in the first-level cache. For one thread at a time.
 */
public final class Arithmetic implements AutoCloseable {
  private static final int TILE_BYTES = 8 * 1024;

  private final int instructionSet;
  private final Allocation tiles;
  private final long resultTile;
  private final long operandTile;
  private final Span part = new Span();

  public Arithmetic() {
    HostKernels.requireLoaded();
    instructionSet = HostKernels.bestInstructionSet();
    tiles = Allocation.of(2L * TILE_BYTES);
    resultTile = tiles.address();
    operandTile = resultTile + TILE_BYTES;
  }

  public String instructionSet() {
    return HostKernels.instructionSetName(instructionSet);
  }

  /**
   * Folds two or more sources from left to right. The target may be any of them.
   *
   * @param op any but {@link ReduceOp#AVG}, which schedules turn into sums and scaling
   */
  public void reduce(ElementType type, ReduceOp op, Span target, Span[] sources, long bytes) {
    if (sources.length == 2
        && target.isNative()
        && sources[0].isNative()
        && sources[1].isNative()) {
      reduce(type, op, target.address(), sources[0].address(), sources[1].address(), bytes);
      return;
    }
    for (long offset = 0; offset < bytes; offset += TILE_BYTES) {
      long length = Math.min(TILE_BYTES, bytes - offset);
      long left = load(sources[0], offset, length, resultTile);
      for (int i = 1; i < sources.length; i++) {
        long result = i == sources.length - 1 ? resultAddress(target, offset) : resultTile;
        reduce(type, op, result, left, load(sources[i], offset, length, operandTile), length);
        left = result;
      }
      storeResult(target, offset, length);
    }
  }

  private void reduce(ElementType type, ReduceOp op, long target, long a, long b, long bytes) {
    HostKernels.reduce(
        instructionSet, type.ordinal(), op.ordinal(), target, a, b, elements(type, bytes));
  }

  /** What a float sum costs in this process, on data in the cache. Measured on first use. */
  public static double reduceNanosPerByte() {
    return Speed.NANOS_PER_BYTE;
  }

  private static final class Speed {
    private static final int BYTES = 256 << 10;
    static final double NANOS_PER_BYTE = measure();

    private static double measure() {
      long least = Long.MAX_VALUE;
      try (Arithmetic arithmetic = new Arithmetic();
          Allocation memory = Allocation.of(2L * BYTES)) {
        for (int round = 0; round < 8; round++) {
          long start = System.nanoTime();
          long sum = memory.address();
          arithmetic.reduce(ElementType.FLOAT32, ReduceOp.SUM, sum, sum, sum + BYTES, BYTES);
          least = Math.min(least, System.nanoTime() - start);
        }
      }
      return (double) least / BYTES;
    }
  }

  /** Divides by the rank count, as {@link ReduceOp#AVG} defines it for the type. */
  public void scale(ElementType type, int ranks, Span target, Span source, long bytes) {
    for (long offset = 0; offset < bytes; offset += TILE_BYTES) {
      long length = Math.min(TILE_BYTES, bytes - offset);
      HostKernels.scale(
          instructionSet,
          type.ordinal(),
          resultAddress(target, offset),
          load(source, offset, length, operandTile),
          elements(type, length),
          ranks);
      storeResult(target, offset, length);
    }
  }

  private static long elements(ElementType type, long bytes) {
    return bytes >> Integer.numberOfTrailingZeros(type.bytes());
  }

  private long load(Span source, long offset, long length, long tile) {
    if (source.isNative()) {
      return source.address() + offset;
    }
    part.pointInto(source, offset, length).copyTo(tile, length);
    part.pointAt(0, 0);
    return tile;
  }

  private long resultAddress(Span target, long offset) {
    return target.isNative() ? target.address() + offset : resultTile;
  }

  private void storeResult(Span target, long offset, long length) {
    if (!target.isNative()) {
      part.pointInto(target, offset, length).copyFrom(resultTile, length);
      part.pointAt(0, 0);
    }
  }

  @Override
  public void close() {
    tiles.close();
  }
}

package io.jccl.transports.memory;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Span;
import java.nio.ByteBuffer;

/**
 * Copies frames into a ring, with ordinary stores or with streaming ones, which bypass the cache.
 *
 * <p>When the two ranks' cores share a cache, ordinary stores are about twice as fast. When they do
 * not, each such store must first fetch its cache line from the reader's core, and streaming stores
 * win by as much. Schedulers move threads, so the writer keeps timing both ways.
 */
final class FrameCopier {
  /** Below this size, reading the clock would cost more than the choice can gain. */
  private static final int MIN_TIMED_BYTES = 16 << 10;

  /** One frame in this many is copied the slower way, to keep its timing up to date. */
  private static final int FRAMES_PER_TRIAL = 64;

  /**
   * The time of streaming stores is multiplied by this factor before the comparison. They also make
   * the reader fetch the bytes from main memory, a cost that the writer cannot measure.
   */
  private static final double STREAMING_HANDICAP = 1.6;

  private static final int TILE_BYTES = 16 << 10;

  /** Java has no streaming stores, so an array passes through this buffer in the L1 cache. */
  private static final ThreadLocal<ByteBuffer> TILE =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(TILE_BYTES));

  private static final class Costs {
    double cachedNanosPerByte;
    double streamingNanosPerByte;
    int frames;
  }

  // The JVM copies an array with other instructions than the C library uses for native memory.
  private final Costs ofNativeMemory = new Costs();
  private final Costs ofArrays = new Costs();

  /** Copies a frame to {@code target}, which is the start of a cache line. */
  void copy(Span source, long target, int bytes) {
    if (bytes < MIN_TIMED_BYTES) {
      source.copyTo(target, bytes);
    } else {
      copyTimed(source, target, bytes, source.isNative() ? ofNativeMemory : ofArrays);
    }
  }

  private void copyTimed(Span source, long target, int bytes, Costs costs) {
    boolean trial = ++costs.frames % FRAMES_PER_TRIAL == 0;
    boolean streams =
        (costs.streamingNanosPerByte * STREAMING_HANDICAP < costs.cachedNanosPerByte) != trial;
    long start = System.nanoTime();
    if (streams) {
      stream(source, target, bytes);
      costs.streamingNanosPerByte = updated(costs.streamingNanosPerByte, start, bytes);
    } else {
      source.copyTo(target, bytes);
      costs.cachedNanosPerByte = updated(costs.cachedNanosPerByte, start, bytes);
    }
  }

  private static void stream(Span source, long target, int bytes) {
    if (source.isNative()) {
      HostKernels.copyPastCache(target, source.address(), bytes);
      return;
    }
    long tile = HostKernels.addressOf(TILE.get());
    for (int done = 0; done < bytes; done += TILE_BYTES) {
      int part = Math.min(TILE_BYTES, bytes - done);
      source.copyTo(done, tile, part);
      HostKernels.copyPastCache(target + done, tile, part);
    }
  }

  /**
   * Updates a moving mean. A sample counts as twice the mean at most, since the thread may have
   * lost its core.
   */
  private static double updated(double mean, long startNanos, int bytes) {
    double sample = (double) (System.nanoTime() - startNanos) / bytes;
    return mean == 0 ? sample : mean + (Math.min(sample, 2 * mean) - mean) / 4;
  }
}

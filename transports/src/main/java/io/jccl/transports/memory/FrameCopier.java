package io.jccl.transports.memory;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Span;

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

  /** One frame in so many is copied the slower way, to keep its timing up to date. */
  private static final int FRAMES_PER_TRIAL = 16;

  /**
   * The time of streaming stores is multiplied by this factor before the comparison. They also make
   * the reader fetch the bytes from main memory, a cost that the writer cannot measure.
   */
  private static final double STREAMING_HANDICAP = 1.6;

  private double cachedNanosPerByte;
  private double streamingNanosPerByte;
  private int frames;

  /** Copies a frame to {@code target}, which is the start of a cache line. */
  void copy(Span source, long target, int bytes) {
    if (bytes < MIN_TIMED_BYTES || !source.isNative()) {
      source.copyTo(target, bytes);
      return;
    }
    boolean trial = ++frames % FRAMES_PER_TRIAL == 0;
    boolean streams = (streamingNanosPerByte * STREAMING_HANDICAP < cachedNanosPerByte) != trial;
    long start = System.nanoTime();
    if (streams) {
      HostKernels.copyPastCache(target, source.address(), bytes);
      streamingNanosPerByte = updated(streamingNanosPerByte, start, bytes);
    } else {
      source.copyTo(target, bytes);
      cachedNanosPerByte = updated(cachedNanosPerByte, start, bytes);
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

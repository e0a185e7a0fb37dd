package io.jccl.internal.engine;

import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether the large calls of one plan let peers read their memory through the kernel (see
 * {@link io.jccl.spi.Link#allowKernelCopy}). The faster way depends on the operator, the size, the
 * buffers' pages and the cores that the ranks happen to be on. So this class times whole calls, for
 * each power of two, and now and then tries the slower way again.
 *
 * <p>The ranks need not agree, since a sender decides alone. They do try the slower way in the same
 * calls, because they count the same calls.
 */
final class CopyTuner {
  private static final int MIN_BYTES_LOG2 = 17;

  /** Each way is first timed this often, since a first call also pays for its page faults. */
  private static final int FIRST_TRIALS = 2;

  private static final int MIN_CALLS_PER_TRIAL = 32;
  private static final long BYTES_PER_TRIAL = 64 << 20;

  /** The kernel's copy makes a sender wait for its receiver, so it must be this much faster. */
  private static final double REQUIRED_GAIN = 1.03;

  /** The cost of one way is the lesser of its last two calls, since a late peer only adds time. */
  private static final class Cost {
    double latestNanosPerByte = Double.POSITIVE_INFINITY;
    double nanosPerByte;

    void add(double sample) {
      nanosPerByte = Math.min(sample, latestNanosPerByte);
      latestNanosPerByte = sample;
    }
  }

  /** The costs of one power of two: by the link's buffer, and by a kernel copy. */
  private static final class SizeClass {
    final Cost buffer = new Cost();
    final Cost kernel = new Cost();
    long calls;
  }

  private final Optional<Boolean> forced;
  private final LongSupplier clock;
  private final @Nullable SizeClass[] sizeClasses = new SizeClass[Long.SIZE];
  private @Nullable Cost timed;
  private long timedBytes;
  private long startNanos;

  CopyTuner(Optional<Boolean> forced, LongSupplier clock) {
    this.forced = forced;
    this.clock = clock;
  }

  /** Starts a call, whose size is equal on all ranks, and returns whether the kernel may copy. */
  boolean start(long bytes) {
    timed = null;
    return bytes >= 1L << MIN_BYTES_LOG2 && (forced.isPresent() ? forced.get() : startTimed(bytes));
  }

  private boolean startTimed(long bytes) {
    int log2 = Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes);
    SizeClass size = sizeClasses[log2];
    if (size == null) {
      size = new SizeClass();
      sizeClasses[log2] = size;
    }
    long call = size.calls++;
    boolean trial = call % Math.max(MIN_CALLS_PER_TRIAL, BYTES_PER_TRIAL >> log2) == 0;
    boolean kernelWins = size.kernel.nanosPerByte * REQUIRED_GAIN < size.buffer.nanosPerByte;
    boolean byKernel = call < 2 * FIRST_TRIALS ? call >= FIRST_TRIALS : kernelWins != trial;
    timed = byKernel ? size.kernel : size.buffer;
    timedBytes = bytes;
    startNanos = clock.getAsLong();
    return byKernel;
  }

  void end() {
    if (timed != null) {
      timed.add((double) (clock.getAsLong() - startNanos) / timedBytes);
    }
  }
}

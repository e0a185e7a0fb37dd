package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.presets.HostKernels;

/**
 * Rounds a float32 gradient to 16 bits, with error feedback: what rounding takes from a rank's
 * gradient is its <i>residual</i>, which is added to its next gradient.
 *
 * <p>The new residual waits in the gradient's memory until {@link #expand}. A step that is skipped
 * thus leaves the old residual as it was.
 */
final class Compression implements AutoCloseable {
  /** This is half of float16's range, which leaves room for the rounding of partial sums. */
  private static final float LARGEST_FLOAT16_SUM = 32768;

  private final int instructionSet = HostKernels.bestInstructionSet();
  private final Buffer gradient;
  private final Buffer residual;
  private final Buffer compressed;
  private final float scale;
  private final float limit;

  /**
   * The gradient is a sum over about {@code rows} rows, and is scaled to their mean to fit 16 bits.
   */
  Compression(ElementType type, Buffer gradient, long rows, Communicator communicator) {
    this.gradient = gradient;
    residual = Buffer.allocate(ElementType.FLOAT32, gradient.count());
    compressed = communicator.allocate(type, gradient.count());
    scale = 1f / Long.highestOneBit(rows);
    limit =
        type == ElementType.FLOAT16 ? LARGEST_FLOAT16_SUM / communicator.size() : Float.MAX_VALUE;
  }

  Buffer compressed() {
    return compressed;
  }

  Buffer residual() {
    return residual;
  }

  void compress(Bucket bucket) {
    HostKernels.compress(
        instructionSet,
        compressed.type().ordinal(),
        bucket.sliceOf(compressed).address(),
        bucket.sliceOf(gradient).address(),
        bucket.sliceOf(residual).address(),
        bucket.length(),
        scale,
        limit);
  }

  /** Overwrites the gradient with the reduced 16-bit values, and keeps the new residual. */
  void expand(Bucket bucket) {
    HostKernels.expand(
        instructionSet,
        compressed.type().ordinal(),
        bucket.sliceOf(compressed).address(),
        bucket.sliceOf(gradient).address(),
        bucket.sliceOf(residual).address(),
        bucket.length(),
        scale);
  }

  @Override
  public void close() {
    residual.close();
    compressed.close();
  }
}

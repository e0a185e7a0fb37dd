package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.presets.HostKernels;

/**
 * A float32 gradient in 16 bits, with error feedback: what rounding takes from a rank's gradient is
 * its <i>residual</i>, and joins its next one.
 *
 * <p>The new residual waits in the gradient's memory until the sum is taken over. So a step that is
 * skipped leaves the old one as it was.
 */
final class Compression implements AutoCloseable {
  /** Half of float16's range, which leaves room for the rounding of partial sums. */
  private static final float LARGEST_FLOAT16_SUM = 32768;

  private final int instructionSet = HostKernels.bestInstructionSet();
  private final Buffer gradient;
  private final Buffer residual;
  private final Buffer wire;
  private final float scale;
  private final float limit;

  /** The gradient is a sum over about so many rows; the wire carries their mean. */
  Compression(ElementType type, Buffer gradient, long rows, Communicator communicator) {
    this.gradient = gradient;
    residual = Buffer.allocate(ElementType.FLOAT32, gradient.count());
    wire = communicator.allocate(type, gradient.count());
    scale = 1f / Long.highestOneBit(rows);
    limit =
        type == ElementType.FLOAT16 ? LARGEST_FLOAT16_SUM / communicator.size() : Float.MAX_VALUE;
  }

  Buffer wire() {
    return wire;
  }

  Buffer residual() {
    return residual;
  }

  void compress(Bucket bucket) {
    HostKernels.compress(
        instructionSet,
        wire.type().ordinal(),
        addressIn(wire, bucket),
        addressIn(gradient, bucket),
        addressIn(residual, bucket),
        bucket.length(),
        scale,
        limit);
  }

  /** Makes what is on the wire the gradient, and keeps the new residual. */
  void expand(Bucket bucket) {
    HostKernels.expand(
        instructionSet,
        wire.type().ordinal(),
        addressIn(wire, bucket),
        addressIn(gradient, bucket),
        addressIn(residual, bucket),
        bucket.length(),
        scale);
  }

  private static long addressIn(Buffer whole, Bucket bucket) {
    return whole.slice(bucket.start(), bucket.length()).address();
  }

  @Override
  public void close() {
    residual.close();
    wire.close();
  }
}

package io.jccl.training.internal.model;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.presets.HostKernels;
import io.jccl.presets.UpdateKernels;
import java.util.Arrays;

/** Arithmetic on arrays of float32 or float64 in native memory. */
public final class FlatArrays {
  private static final int FILL_LENGTH = 1 << 12;

  private FlatArrays() {}

  /** Returns whether the fused update and this class can work on the type. */
  public static boolean supports(ElementType type) {
    return type == ElementType.FLOAT32 || type == ElementType.FLOAT64;
  }

  /** Returns the sum of the squares, added up in float64. */
  public static double sumOfSquares(Buffer values) {
    UpdateKernels.requireLoaded();
    return UpdateKernels.sumOfSquares(
        HostKernels.bestInstructionSet(),
        values.type().ordinal(),
        new long[] {values.address()},
        1,
        0,
        values.count(),
        0);
  }

  /**
   * Returns whether the sum of the squares fits the array's type. That rules out values that are
   * not finite, and those whose square would overflow in the optimizer.
   */
  public static boolean hasFiniteSquares(Buffer values) {
    return sumOfSquares(values)
        <= (values.type() == ElementType.FLOAT32 ? Float.MAX_VALUE : Double.MAX_VALUE);
  }

  public static void fill(Buffer target, double value) {
    int length = (int) Math.min(FILL_LENGTH, target.count());
    Buffer source;
    if (target.type() == ElementType.FLOAT32) {
      float[] values = new float[length];
      Arrays.fill(values, (float) value);
      source = Buffer.of(values);
    } else {
      double[] values = new double[length];
      Arrays.fill(values, value);
      source = Buffer.of(values);
    }
    for (long done = 0; done < target.count(); done += length) {
      long count = Math.min(length, target.count() - done);
      source.slice(0, count).copyTo(target.slice(done, count));
    }
  }
}

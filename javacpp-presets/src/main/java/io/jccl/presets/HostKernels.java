package io.jccl.presets;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import org.bytedeco.javacpp.annotation.Namespace;
import org.bytedeco.javacpp.annotation.NoException;
import org.bytedeco.javacpp.annotation.Platform;
import org.bytedeco.javacpp.annotation.Raw;

/** Arithmetic and copies on host memory, by address. Types and operations take NCCL's codes. */
@Platform(
    value = "linux",
    include = {"kernels.h", "java_memory.h"})
@Namespace("jccl")
@NoException
public final class HostKernels {
  private static final NativeLibrary LIBRARY = NativeLibrary.load(HostKernels.class);

  private HostKernels() {}

  /** Throws an {@link UnsatisfiedLinkError} with the reason and the fix if loading failed. */
  public static void requireLoaded() {
    LIBRARY.require();
  }

  /** The name of an instruction set, as numbered by {@link #bestInstructionSet}. */
  public static String instructionSetName(int set) {
    return switch (set) {
      case 2 -> "AVX-512";
      case 1 -> "AVX2";
      default -> "aarch64".equals(System.getProperty("os.arch")) ? "NEON" : "SSE2";
    };
  }

  /** Returns the best instruction set of this processor, which also runs every lower number. */
  public static native int bestInstructionSet();

  /** Sets {@code target[i] = a[i] op b[i]}. The target may be either operand. */
  public static native void reduce(
      int set, int type, int op, long target, long a, long b, long count);

  /**
   * Does one step of a mean of float32 or float64: {@code target[i] = (a[i] + b[i]) / divisor}. The
   * operands are partial sums, a format that cannot overflow and that {@code elements.inc} defines.
   * So is the result if the divisor is 1. The target may be either operand.
   *
   * @param b 0 to add nothing
   * @param input 0 if {@code a} holds a rank's input and not partial sums, 1 if {@code b} does, and
   *     any other number if neither does
   */
  public static native void foldPartialSums(
      int set, int type, long target, long a, long b, long count, int input, int divisor);

  /**
   * Adds integers or 16-bit floats to their totals, or sets the totals if this is the first source.
   * A total is at most four times as wide as an element.
   */
  public static native void accumulate(
      int set, int type, long totals, long source, long count, boolean first);

  /** Turns the totals of this many sources into their means. */
  public static native void divideTotals(
      int set, int type, long target, long totals, long count, int operands);

  /**
   * Writes {@code (values + residual) * scale} to {@code wire} as 16-bit floats, clipped to the
   * limit. It then replaces the float32 values by their rounding errors, for error feedback. The
   * scale must be a power of two.
   */
  public static native void compress(
      int set,
      int type,
      long wire,
      long values,
      long residual,
      long count,
      float scale,
      float limit);

  /** Moves the values to the residual, and replaces them by {@code wire / scale}. */
  public static native void expand(
      int set, int type, long wire, long values, long residual, long count, float scale);

  public static native void copy(long target, long source, long bytes);

  /** Copies with non-temporal stores on x86-64. The target's address must be a multiple of 16. */
  public static native void copyPastCache(long target, long source, long bytes);

  /** Prefetches memory that is about to be written. */
  public static native void prepareToWrite(long address, long bytes);

  /** The address of element 0 of a direct buffer. */
  public static native long addressOf(@Raw(withEnv = true) Buffer direct);

  /** A view of native memory that neither owns it nor keeps it alive. */
  public static ByteBuffer bufferAt(long address, int bytes) {
    return (ByteBuffer) newDirectBuffer(address, bytes);
  }

  private static native @Raw(withEnv = true) Object newDirectBuffer(long address, int bytes);
}

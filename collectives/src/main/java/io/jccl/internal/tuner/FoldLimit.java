package io.jccl.internal.tuner;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many folds an input may pass through on its way to the result. A <em>fold</em> is one
 * operation that reduces several operands. Each rounds to the element type, so an accurate mean in
 * a narrow type allows only a few.
 */
public enum FoldLimit {
  ANY,
  /** Two roundings keep a mean of like-signed 16-bit floats within 2 ulp. */
  AT_MOST_TWO,
  /** A mean of integers is exact only if all inputs meet in one fold. */
  ONE;

  /** The limit for a call; {@code reduction} is null if the call does not reduce. */
  public static FoldLimit allowedFor(@Nullable ReduceOp reduction, ElementType type) {
    if (reduction != ReduceOp.AVG || type == ElementType.FLOAT32 || type == ElementType.FLOAT64) {
      return ANY;
    }
    return type.isFloatingPoint() ? AT_MOST_TWO : ONE;
  }
}

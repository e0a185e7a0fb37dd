package io.jccl;

import java.util.Locale;

/**
 * How the ranks' elements combine. In a sum or a product, integers wrap around, and floats round to
 * their type after each operation. Every rank gets the same bits.
 */
public enum ReduceOp {
  // The kernels take the ordinal, which is NCCL's code for the operation.
  SUM,
  PROD,
  /** The maximum, as by {@link Math#max}: it is NaN if any element is. */
  MAX,
  /** The minimum, as by {@link Math#min}: it is NaN if any element is. */
  MIN,
  /**
   * The mean, which always fits its type: no mean of finite values wraps around or is infinite. The
   * mean of integers is exact, and rounded towards zero. The mean of 16-bit floats is within 2 ulp
   * if they all have the same sign. The mean of float32 or float64 values is their sum divided by
   * the rank count.
   */
  AVG;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}

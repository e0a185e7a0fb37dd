package io.jccl;

import java.util.Locale;

/**
 * How the ranks' elements combine. Integers wrap around; floats round to their type after each
 * operation. Every rank gets the same bits.
 */
public enum ReduceOp {
  // The kernels take the ordinal, which is NCCL's code for the operation.
  SUM,
  PROD,
  /** As {@link Math#max}: a NaN wins. */
  MAX,
  /** As {@link Math#min}: a NaN wins. */
  MIN,
  /**
   * Integers are summed and then divided by the rank count, towards zero. Floats are multiplied by
   * its reciprocal first, so that the sum of half-precision values does not overflow.
   */
  AVG;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}

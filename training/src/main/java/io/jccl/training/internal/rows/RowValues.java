package io.jccl.training.internal.rows;

import org.jspecify.annotations.Nullable;

/**
 * The numbers in one column of one row.
 *
 * @param size the length of the whole vector
 * @param indices the rising positions of the values in a sparse vector, or null for a dense vector
 */
public record RowValues(int size, int @Nullable [] indices, double[] values) {
  public static RowValues dense(double... values) {
    return new RowValues(values.length, null, values);
  }

  /** Returns the position in the whole vector of the stored value with this index. */
  public int positionOf(int index) {
    return indices == null ? index : indices[index];
  }

  /** Returns the one number of a vector whose size is 1. */
  public double scalar() {
    return values.length == 0 ? 0 : values[0];
  }
}

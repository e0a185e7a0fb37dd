package io.jccl.training.internal.rows;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * One of a model's outputs for all rows of a batch.
 *
 * @param shape the shape of one row, in which the steps of a sequence come first
 * @param values one row after another, in row-major order
 */
public record OutputTensor(int[] shape, double[] values) {
  /** Takes the shape of the whole batch, whose first size is its rows. */
  public static OutputTensor of(long[] batchShape, double[] values) {
    return new OutputTensor(
        LongStream.of(batchShape).skip(1).mapToInt(Math::toIntExact).toArray(), values);
  }

  public int rowLength() {
    return IntStream.of(shape).reduce(1, Math::multiplyExact);
  }

  /**
   * Returns the {@code width} values of one step of a row. A row that is no sequence has one step.
   */
  public double[] valuesAt(int row, int step, int width) {
    int first = row * rowLength() + step * width;
    return Arrays.copyOfRange(values, first, first + width);
  }
}

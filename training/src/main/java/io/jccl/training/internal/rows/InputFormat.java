package io.jccl.training.internal.rows;

import java.io.Serializable;
import java.util.stream.IntStream;

/** The features of one row, as a model takes them: a tensor of this shape, in row-major order. */
public record InputFormat(int[] shape, Packing packing) implements Serializable {
  /**
   * Returns the shape of a batch of so many rows.
   *
   * @throws IllegalArgumentException if the batch is too large for a ByteBuffer
   */
  public long[] batchShape(int rows) {
    if ((long) rows * packing.width() * packing.type().bytes() > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "A batch of %d rows of %d features is over the limit of 2 GiB; lower the batch size"
              .formatted(rows, packing.width()));
    }
    return IntStream.concat(IntStream.of(rows), IntStream.of(shape)).asLongStream().toArray();
  }
}

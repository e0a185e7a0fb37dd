package io.jccl.training.internal.model;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.presets.UpdateKernels;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * A parameter of which a batch uses only the rows that its ids name. The methods that take a
 * table's buffer work on the weights, the gradient and a plane of the optimizer's state alike.
 *
 * @param start the index at which the table begins in the model's flat arrays
 * @param byColumn whether it is stored column by column, and not row by row
 */
public record EmbeddingTable(long start, int rows, int width, boolean byColumn)
    implements Serializable {
  public long length() {
    return (long) rows * width;
  }

  /** Returns the table's part of one of the model's flat arrays. */
  public Buffer sliceOf(Buffer flat) {
    return flat.slice(start, length());
  }

  /** Returns the rows that are not zero, in rising order. It reads the whole table. */
  public long[] nonZeroRows(Buffer table) {
    UpdateKernels.requireLoaded();
    try (Buffer found = Buffer.allocate(ElementType.INT64, rows)) {
      long count =
          UpdateKernels.findNonZeroRows(
              table.type().bytes(), table.address(), rows, width, byColumn, found.address());
      long[] indices = new long[(int) count];
      found.slice(0, count).copyTo(Buffer.of(indices));
      return indices;
    }
  }

  /** Copies the rows out of the table, to one row after another. */
  public void gather(Buffer table, long[] indices, Buffer packed) {
    UpdateKernels.requireLoaded();
    UpdateKernels.gatherRows(
        table.type().bytes(),
        table.address(),
        rows,
        width,
        byColumn,
        indices,
        indices.length,
        packed.address());
  }

  /** Does the reverse of {@link #gather}, or for null sets the rows to zero. */
  public void scatter(Buffer table, long[] indices, @Nullable Buffer packed) {
    UpdateKernels.requireLoaded();
    UpdateKernels.scatterRows(
        table.type().bytes(),
        table.address(),
        rows,
        width,
        byColumn,
        indices,
        indices.length,
        packed == null ? 0 : packed.address());
  }
}

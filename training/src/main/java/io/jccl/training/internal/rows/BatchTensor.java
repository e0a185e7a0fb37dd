package io.jccl.training.internal.rows;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One input or one label of all rows of a batch, unpacked in native memory. Sequences lie as rows
 * by steps by values, and each is <i>padded</i> with zeros at its end to the batch's steps.
 */
public final class BatchTensor {
  private final TensorFormat format;
  private @Nullable Buffer memory;
  private ByteBuffer bytes = ByteBuffer.allocateDirect(0);
  private int steps;

  /** In a segment, a length counts from the segment's first step, and may lie outside it. */
  private int[] lengths = {};

  BatchTensor(TensorFormat format) {
    this.format = format;
  }

  public TensorFormat format() {
    return format;
  }

  public int rows() {
    return lengths.length;
  }

  /** Returns the steps of each row with its padding, or 1 if this is no sequence. */
  public int steps() {
    return steps;
  }

  /** Returns the steps of a row without its padding. */
  public int length(int row) {
    return Math.max(0, Math.min(steps, lengths[row]));
  }

  /** Returns whether a row has a value at this step. */
  public boolean has(int row, int step) {
    return format.steps() == Steps.LAST ? step == lengths[row] - 1 : step < lengths[row];
  }

  /**
   * Returns, row after row, 1 for each step that {@linkplain #has has a value} and 0 for others.
   */
  public float[] mask() {
    float[] mask = new float[rows() * steps];
    for (int i = 0; i < mask.length; i++) {
      mask[i] = has(i / steps, i % steps) ? 1 : 0;
    }
    return mask;
  }

  public boolean needsMask() {
    return IntStream.range(0, rows()).anyMatch(row -> !has(row, 0) || !has(row, steps - 1));
  }

  /** Returns the rows, then the steps if this is a sequence, and then the format's shape. */
  public long[] shape() {
    IntStream first = format.isSequence() ? IntStream.of(rows(), steps) : IntStream.of(rows());
    return IntStream.concat(first, IntStream.of(format.shape())).asLongStream().toArray();
  }

  /** Returns a view of the values, which is valid until the batch is filled again or closed. */
  public ByteBuffer bytes() {
    return bytes.slice(0, (int) (rows() * rowBytes())).order(ByteOrder.nativeOrder());
  }

  /** Returns the values of one step of a row. */
  public double[] valuesAt(int row, int step) {
    Packing packing = format.packing(1);
    int first = (row * steps + step) * packing.width();
    double[] values = new double[packing.width()];
    Arrays.setAll(values, i -> packing.get(bytes, first + i));
    return values;
  }

  /**
   * Sets every value by its index in the whole tensor, for a batch that is made up to probe a
   * model.
   */
  public void setAll(IntToDoubleFunction values) {
    Packing packing = format.packing(1);
    ByteBuffer target = bytes();
    for (int i = 0; target.hasRemaining(); i++) {
      packing.put(target, values.applyAsDouble(i));
    }
  }

  private long rowBytes() {
    return steps * format.stepBytes();
  }

  /** Takes the shape for rows of these lengths, whose values are then undefined. */
  private void resize(int[] rowLengths, int paddedSteps) {
    lengths = rowLengths;
    steps = paddedSteps;
    long needed = rows() * rowBytes();
    if (needed > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "A batch of %d rows of %d features is over the limit of 2 GiB; lower the batch size"
              .formatted(rows(), (long) steps * format.width()));
    }
    if (needed > bytes.capacity()) {
      close();
      // The spare room saves sequences a new allocation for each batch that is a little longer.
      long capacity = format.isSequence() ? Math.min(Integer.MAX_VALUE, needed * 5 / 4) : needed;
      memory = Buffer.allocate(ElementType.INT8, capacity);
      // A view of the allocation itself would keep the memory until a garbage collection.
      bytes = Buffer.wrap(memory.address(), ElementType.INT8, capacity).asByteBuffer();
    }
  }

  /** Unpacks the next tensor of each row, and advances the rows past it. */
  void fill(List<ByteBuffer> rows, int[] rowLengths) {
    resize(rowLengths, IntStream.of(rowLengths).max().orElse(1));
    bytes.clear();
    for (int row = 0; row < lengths.length; row++) {
      format.packing(lengths[row]).unpack(rows.get(row), bytes);
      Packing.putZeros(bytes, (int) ((steps - lengths[row]) * format.stepBytes()));
    }
  }

  /** Copies so many steps of the source from the first one on, and pads past the source's end. */
  void copy(BatchTensor source, int first, int count) {
    resize(IntStream.of(source.lengths).map(length -> length - first).toArray(), count);
    int copied = (int) (Math.max(0, Math.min(count, source.steps - first)) * format.stepBytes());
    bytes.clear();
    for (int row = 0; row < lengths.length; row++) {
      if (copied > 0) {
        int from = (int) (row * source.rowBytes() + first * format.stepBytes());
        bytes.put(source.bytes.slice(from, copied));
      }
      Packing.putZeros(bytes, (int) rowBytes() - copied);
    }
  }

  void close() {
    bytes = ByteBuffer.allocateDirect(0);
    if (memory != null) {
      memory.close();
      memory = null;
    }
  }
}

package io.jccl.ml.internal.blocks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.ml.internal.blocks.RowBlock.Header;
import io.jccl.training.internal.rows.Packing;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;

/**
 * Checks the rows of one partition, and packs them into {@link RowBlock}s. It reads Spark's
 * internal rows, which spares making a {@code Vector} of each.
 *
 * <p>A bad row ends the partition with a block of no rows that holds the message. The rank that
 * receives it throws the error. If the task that found the row threw, Spark would retry that task.
 */
final class BlockPacker implements Iterator<byte[]> {
  /**
   * A block is dense if at least one value in this many is not zero. It then takes at most twice
   * the bytes of the sparse form.
   */
  private static final int DENSE_FROM_ONE_IN = 3;

  /**
   * A <i>band</i> is a range of features whose values a sparse block stores together. It has at
   * least the 64 features whose coefficients fill eight cache lines, and there are at most 16,384
   * bands.
   */
  private static final int LEAST_BAND_BITS = 6;

  private static final int MOST_BANDS_BITS = 14;

  /** These are the fields of the struct in which Spark SQL holds a {@code Vector}. */
  private static final int VECTOR_KIND = 0;

  private static final int VECTOR_SIZE = 1;
  private static final int VECTOR_INDICES = 2;
  private static final int VECTOR_VALUES = 3;
  private static final byte SPARSE_KIND = 0;

  private final BlockSpec spec;
  private final boolean holdsArrays;
  private final int partition;
  private final Iterator<InternalRow> input;
  private boolean failed;
  private long firstRow;
  private int features;

  /** The rows that have been read and not yet packed are kept in sparse form. */
  private int rows;

  private double[] labels = new double[64];
  private double[] weights = new double[64];
  private int[] starts = new int[65];
  private int[] indices = {};
  private double[] values = {};

  /**
   * Reads nothing yet.
   *
   * @param holdsArrays whether the features are arrays of doubles, and not vectors
   */
  BlockPacker(BlockSpec spec, boolean holdsArrays, int partition, Iterator<InternalRow> input) {
    this.spec = spec;
    this.holdsArrays = holdsArrays;
    this.partition = partition;
    this.input = input;
  }

  /** Returns the header of a packed block, or throws the error that the block reports. */
  static Header check(byte[] block) {
    ByteBuffer bytes = Packing.wrap(block);
    Header header = Header.read(bytes);
    if (header.rows() == 0) {
      throw new IllegalArgumentException(UTF_8.decode(bytes).toString());
    }
    return header;
  }

  @Override
  public boolean hasNext() {
    return !failed && (rows > 0 || input.hasNext());
  }

  @Override
  public byte[] next() {
    // Spark checks for cancellation only between blocks, and slow rows may take long to fill one.
    TaskContext task = TaskContext.get();
    while (input.hasNext()) {
      task.killTaskIfInterrupted();
      InternalRow row = input.next();
      try {
        add(row);
      } catch (IllegalArgumentException e) {
        failed = true;
        byte[] text = String.valueOf(e.getMessage()).getBytes(UTF_8);
        return headerOf(0)
            .writeTo(Packing.wrap(new byte[Header.BYTES + text.length]))
            .put(text)
            .array();
      }
      Header header = headerOf(rows);
      if (rows > Header.MOST_ROWS || (rows > 1 && header.blockBytes() > spec.maxBytesOf(header))) {
        return pack(rows - 1);
      }
    }
    return pack(rows);
  }

  private void add(InternalRow row) {
    if (rows == labels.length) {
      labels = Arrays.copyOf(labels, 2 * rows);
      weights = Arrays.copyOf(weights, 2 * rows);
      starts = Arrays.copyOf(starts, 2 * rows + 1);
    }
    labels[rows] = number(row, BlockSpec.LABEL, spec.label());
    String expected = spec.labelRule().expectationBrokenBy(labels[rows]);
    if (expected != null) {
      throw BlockSpec.refusal(spec.label(), labels[rows], expected);
    }
    weights[rows] = number(row, BlockSpec.WEIGHT, spec.weight());
    if (!Double.isFinite(weights[rows]) || weights[rows] < 0) {
      throw BlockSpec.refusal(spec.weight(), weights[rows], "finite weights from 0 up");
    }
    addFeatures(row);
    checkValues();
    rows++;
  }

  private static double number(InternalRow row, int position, String column) {
    if (row.isNullAt(position)) {
      throw BlockSpec.refusal(column, "null", "a number in every row");
    }
    return row.getDouble(position);
  }

  private void addFeatures(InternalRow row) {
    if (row.isNullAt(BlockSpec.FEATURES)) {
      throw BlockSpec.refusal(spec.features(), "null", "a vector in every row");
    }
    if (holdsArrays) {
      ArrayData array = row.getArray(BlockSpec.FEATURES);
      for (int i = 0; i < array.numElements(); i++) {
        if (array.isNullAt(i)) {
          throw BlockSpec.refusal(spec.features(), "an array with null in it", "only numbers");
        }
      }
      addDense(array);
      return;
    }
    InternalRow vector = row.getStruct(BlockSpec.FEATURES, VECTOR_VALUES + 1);
    if (vector.getByte(VECTOR_KIND) == SPARSE_KIND) {
      addSparse(
          vector.getInt(VECTOR_SIZE),
          vector.getArray(VECTOR_INDICES),
          vector.getArray(VECTOR_VALUES));
    } else {
      addDense(vector.getArray(VECTOR_VALUES));
    }
  }

  /**
   * Appends the values that are not zero. Every value is written, and the end moves on only if the
   * value's bits, without the sign, are not all 0. A branch on every value would often be
   * mispredicted.
   */
  private void addDense(ArrayData source) {
    int size = source.numElements();
    int end = makeRoom(size, size);
    for (int feature = 0; feature < size; feature++) {
      double value = source.getDouble(feature);
      indices[end] = feature;
      values[end] = value;
      end += (int) ((Double.doubleToRawLongBits(Math.abs(value)) + Long.MAX_VALUE) >>> 63);
    }
    starts[rows + 1] = end;
  }

  private void addSparse(int size, ArrayData sourceIndices, ArrayData source) {
    int count = source.numElements();
    int end = makeRoom(size, count);
    int previous = -1;
    for (int i = 0; i < count; i++) {
      int feature = sourceIndices.getInt(i);
      if (feature <= previous || feature >= size) {
        throw BlockSpec.refusal(
            spec.features(),
            "a sparse vector with the index " + feature,
            "rising indices from 0 to " + (size - 1));
      }
      previous = feature;
      indices[end] = feature;
      values[end] = source.getDouble(i);
      end += values[end] == 0 ? 0 : 1;
    }
    starts[rows + 1] = end;
  }

  /** Checks the size of the next row, makes room for its values, and returns where they start. */
  private int makeRoom(int size, int count) {
    if (size == 0) {
      throw BlockSpec.refusal(spec.features(), "an empty vector", "at least one feature");
    }
    if (features != 0 && size != features) {
      throw spec.mixedSizes(features, size);
    }
    features = size;
    int needed = starts[rows] + count;
    if (needed > values.length) {
      values = Arrays.copyOf(values, Math.max(needed, 2 * values.length));
      indices = Arrays.copyOf(indices, values.length);
    }
    return starts[rows];
  }

  private void checkValues() {
    double squaredNorm = 0;
    for (int i = starts[rows]; i < starts[rows + 1]; i++) {
      if (!Double.isFinite(values[i])) {
        throw BlockSpec.refusal(
            spec.features(), values[i] + " at the index " + indices[i], "finite numbers");
      }
      squaredNorm += values[i] * values[i];
    }
    if (spec.labelRule() == LabelRule.POSITIVE_SQUARED_NORM && squaredNorm == 0) {
      throw BlockSpec.refusal(
          spec.features(),
          "a vector of zeros",
          "a direction in every row, for the cosine distance");
    }
    if (!spec.labelRule().readsColumn()) {
      if (Double.isInfinite(squaredNorm)) {
        throw BlockSpec.overflow(spec.features());
      }
      labels[rows] = squaredNorm;
    }
  }

  private Header headerOf(int count) {
    boolean isDense =
        spec.stacksDenseRows()
            && (long) starts[count] * DENSE_FROM_ONE_IN >= (long) count * features;
    return new Header(partition, firstRow, count, features, isDense ? Header.DENSE : starts[count]);
  }

  /** Packs the first {@code count} rows. At most one row is left, and it begins the next block. */
  private byte[] pack(int count) {
    Header header = headerOf(count);
    byte[] bytes = new byte[Math.toIntExact(header.blockBytes())];
    ByteBuffer block = header.writeTo(Packing.wrap(bytes));
    DoubleBuffer doubles = block.asDoubleBuffer().put(labels, 0, count).put(weights, 0, count);
    if (header.isDense()) {
      double[] dense = new double[features];
      for (int row = 0; row < count; row++) {
        Arrays.fill(dense, 0);
        for (int i = starts[row]; i < starts[row + 1]; i++) {
          dense[indices[i]] = values[i];
        }
        doubles.put(dense);
      }
    } else {
      packSparse(count, block.position(Header.BYTES + doubles.position() * Double.BYTES));
    }
    firstRow += count;
    rows -= count;
    if (rows == 1) {
      moveToFront(count);
    }
    return bytes;
  }

  /**
   * Writes the values in the order of their bands, by a counting sort. Within a band they stay in
   * the order of their rows.
   */
  private void packSparse(int count, ByteBuffer block) {
    int nonZeros = starts[count];
    int featureBits = Integer.SIZE - Integer.numberOfLeadingZeros(features);
    int bandBits =
        spec.ordersByFeature()
            ? Math.max(LEAST_BAND_BITS, featureBits - MOST_BANDS_BITS)
            : featureBits;
    int[] next = new int[(features >> bandBits) + 2];
    for (int i = 0; i < nonZeros; i++) {
      next[(indices[i] >> bandBits) + 1]++;
    }
    for (int band = 1; band < next.length; band++) {
      next[band] += next[band - 1];
    }
    int valuesAt = block.position();
    int indicesAt = valuesAt + nonZeros * Double.BYTES;
    int rowsAt = indicesAt + nonZeros * Integer.BYTES;
    for (int row = 0; row < count; row++) {
      for (int i = starts[row]; i < starts[row + 1]; i++) {
        int place = next[indices[i] >> bandBits]++;
        block
            .putDouble(valuesAt + place * Double.BYTES, values[i])
            .putInt(indicesAt + place * Integer.BYTES, indices[i])
            .putChar(rowsAt + place * Character.BYTES, (char) row);
      }
    }
  }

  private void moveToFront(int row) {
    int start = starts[row];
    int length = starts[row + 1] - start;
    System.arraycopy(values, start, values, 0, length);
    System.arraycopy(indices, start, indices, 0, length);
    labels[0] = labels[row];
    weights[0] = weights[row];
    starts[1] = length;
  }
}

package io.jccl.ml.internal.blocks;

import io.jccl.training.internal.rows.Packing;
import java.nio.ByteBuffer;

/**
 * Consecutive rows of one partition, as a dense matrix or as a list of the values that are not 0.
 * One instance wraps one packed block after the other, so that a pass over the rows allocates
 * little.
 *
 * <p>A packed block is a {@link Header}, the labels, the weights and the values. A sparse one goes
 * on with each value's feature, and then each value's row. Its values are in the order that {@link
 * BlockSpec#ordersByFeature} says.
 */
public final class RowBlock {
  /**
   * The start of a packed block.
   *
   * @param firstRow the position of the block's first row in its partition
   * @param nonZeros the number of stored values, or {@link #DENSE}
   */
  record Header(int partition, long firstRow, int rows, int features, int nonZeros) {
    static final int BYTES = 24;
    static final int DENSE = -1;

    /** A sparse block numbers its rows in 16 bits. */
    static final int MOST_ROWS = Character.MAX_VALUE;

    static Header read(ByteBuffer block) {
      return new Header(
          block.getInt(), block.getLong(), block.getInt(), block.getInt(), block.getInt());
    }

    ByteBuffer writeTo(ByteBuffer block) {
      return block
          .putInt(partition)
          .putLong(firstRow)
          .putInt(rows)
          .putInt(features)
          .putInt(nonZeros);
    }

    boolean isDense() {
      return nonZeros == DENSE;
    }

    long blockBytes() {
      long matrix =
          isDense()
              ? (long) rows * features * Double.BYTES
              : (long) nonZeros * (Double.BYTES + Integer.BYTES + Character.BYTES);
      return BYTES + 2L * rows * Double.BYTES + matrix;
    }
  }

  private Header header = new Header(0, 0, 0, 0, 0);
  private byte[] packed = {};
  private long firstId;
  private double[] labels = {};
  private double[] weights = {};
  private boolean isMatrixUnpacked;
  private double[] values = {};
  private int[] indices = {};
  private char[] rowIndices = {};
  private boolean hasStarts;
  private int[] starts = {};

  RowBlock() {}

  void wrap(byte[] block, long idOfFirstRow) {
    ByteBuffer bytes = Packing.wrap(block);
    header = Header.read(bytes);
    packed = block;
    firstId = idOfFirstRow;
    labels = read(bytes, labels, header.rows);
    weights = read(bytes, weights, header.rows);
    isMatrixUnpacked = false;
    hasStarts = false;
  }

  /**
   * The matrix is unpacked on first use, since OpenBLAS takes a dense one straight from the packed
   * bytes.
   */
  private void unpackMatrix() {
    if (isMatrixUnpacked) {
      return;
    }
    isMatrixUnpacked = true;
    ByteBuffer bytes = Packing.wrap(packed).position(offsetOfValues());
    values = read(bytes, values, isDense() ? rows() * header.features : header.nonZeros);
    if (!isDense()) {
      if (indices.length < nonZeros()) {
        indices = new int[values.length];
        rowIndices = new char[values.length];
      }
      bytes.asIntBuffer().get(indices, 0, nonZeros());
      bytes
          .position(bytes.position() + nonZeros() * Integer.BYTES)
          .asCharBuffer()
          .get(rowIndices, 0, nonZeros());
    }
  }

  private static double[] read(ByteBuffer bytes, double[] reused, int count) {
    double[] target = reused.length >= count ? reused : new double[count];
    bytes.asDoubleBuffer().get(target, 0, count);
    bytes.position(bytes.position() + count * Double.BYTES);
    return target;
  }

  byte[] packed() {
    return packed;
  }

  int offsetOfValues() {
    return Header.BYTES + 2 * rows() * Double.BYTES;
  }

  public int rows() {
    return header.rows;
  }

  public boolean isDense() {
    return header.isDense();
  }

  public int partition() {
    return header.partition;
  }

  public long positionInPartition(int row) {
    return header.firstRow + row;
  }

  /** Returns the row's position in the whole data, whose partitions count in order. */
  public long id(int row) {
    return firstId + row;
  }

  public double label(int row) {
    return labels[row];
  }

  public double weight(int row) {
    return weights[row];
  }

  /** Returns how many values a sparse block has. */
  public int nonZeros() {
    return header.nonZeros;
  }

  /**
   * Returns the stored values, in an array that may be longer. A dense block has them row by row.
   */
  public double[] values() {
    unpackMatrix();
    return values;
  }

  /** Returns the feature of each of a sparse block's {@link #values}. */
  public int[] indices() {
    unpackMatrix();
    return indices;
  }

  /** Returns the row of each of a sparse block's {@link #values}. */
  public char[] rowIndices() {
    unpackMatrix();
    return rowIndices;
  }

  /**
   * Returns where a row's {@link #values} start, which is where those of the row before end. The
   * block must be in the order of its rows.
   */
  public int start(int row) {
    unpackMatrix();
    if (isDense()) {
      return row * header.features;
    }
    if (!hasStarts) {
      hasStarts = true;
      starts = new int[rows() + 1];
      for (int i = 0; i < nonZeros(); i++) {
        starts[rowIndices[i] + 1]++;
      }
      for (int each = 0; each < rows(); each++) {
        starts[each + 1] += starts[each];
      }
    }
    return starts[row];
  }

  /**
   * Adds a multiple of the row to the target, whose element at the offset is for the first feature.
   * The block must be in the order of its rows.
   */
  public void addRowTo(double[] target, int offset, int row, double factor) {
    int start = start(row);
    if (isDense()) {
      for (int feature = 0; feature < header.features; feature++) {
        target[offset + feature] += factor * values[start + feature];
      }
    } else {
      for (int i = start; i < starts[row + 1]; i++) {
        target[offset + indices[i]] += factor * values[i];
      }
    }
  }

  /** Returns a new array with every feature of the row. */
  public double[] denseRow(int row) {
    double[] dense = new double[header.features];
    if (isDense()) {
      addRowTo(dense, 0, row, 1);
      return dense;
    }
    unpackMatrix();
    for (int i = 0; i < nonZeros(); i++) {
      if (rowIndices[i] == row) {
        dense[indices[i]] = values[i];
      }
    }
    return dense;
  }
}

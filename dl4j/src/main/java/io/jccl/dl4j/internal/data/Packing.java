package io.jccl.dl4j.internal.data;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * Packs vectors, joined into one of {@code width} values: the count of those that are not zero,
 * then either each of those after its index or all values, whichever is shorter. So the bytes
 * depend on the values alone, and not on how columns held them.
 */
record Packing(int width, boolean doubles) implements Serializable {
  private static final byte[] ZEROS = new byte[4096];

  DataType type() {
    return doubles ? DataType.DOUBLE : DataType.FLOAT;
  }

  private int valueBytes() {
    return doubles ? Double.BYTES : Float.BYTES;
  }

  private boolean isSparse(int nonZeros) {
    return (long) nonZeros * (Integer.BYTES + valueBytes()) < (long) width * valueBytes();
  }

  static ByteBuffer wrap(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }

  byte[] pack(List<Vector> vectors) {
    int nonZeros = 0;
    for (Vector vector : vectors) {
      nonZeros += vector.numNonzeros();
    }
    boolean sparse = isSparse(nonZeros);
    int length = sparse ? nonZeros * (Integer.BYTES + valueBytes()) : width * valueBytes();
    byte[] bytes = new byte[Integer.BYTES + length];
    ByteBuffer packed = wrap(bytes).putInt(nonZeros);
    int start = 0;
    for (Vector vector : vectors) {
      double[] values = Column.storedValuesOf(vector);
      int[] indices = vector instanceof SparseVector some ? some.indices() : null;
      for (int i = 0; i < values.length; i++) {
        if (values[i] != 0) {
          int index = start + (indices == null ? i : indices[i]);
          put(
              sparse ? packed.putInt(index) : packed.position(Integer.BYTES + index * valueBytes()),
              values[i]);
        }
      }
      start += vector.size();
    }
    return bytes;
  }

  void put(ByteBuffer target, double value) {
    if (doubles) {
      target.putDouble(value);
    } else {
      target.putFloat((float) value);
    }
  }

  /** Writes all {@code width} values, and moves both buffers on. */
  void unpack(ByteBuffer packed, ByteBuffer target) {
    int nonZeros = packed.getInt();
    int start = target.position();
    int length = width * valueBytes();
    if (isSparse(nonZeros)) {
      for (int left = length; left > 0; left -= ZEROS.length) {
        target.put(ZEROS, 0, Math.min(left, ZEROS.length));
      }
      for (int i = 0; i < nonZeros; i++) {
        target.position(start + packed.getInt() * valueBytes());
        put(target, doubles ? packed.getDouble() : packed.getFloat());
      }
    } else {
      target.put(start, packed, packed.position(), length);
      packed.position(packed.position() + length);
    }
    target.position(start + length);
  }
}

package io.jccl.training.internal.rows;

import java.io.Serializable;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The layout of a packed row: its weight as a double, if rows have weights, then its packed
 * features, and then its packed label.
 *
 * @param outputs the number of values that the model puts out for a row
 * @param weightSource what messages call the source of the weights, or null if rows have none
 */
public record RowFormat(
    InputFormat input,
    Packing labels,
    LabelKind labelKind,
    int outputs,
    @Nullable String weightSource)
    implements Serializable {
  public int features() {
    return input.packing().width();
  }

  public boolean hasWeights() {
    return weightSource != null;
  }

  /** Returns the packed row, after so many bytes that are left free for the caller. */
  public byte[] pack(int freeBytes, double weight, byte[] features, byte[] label) {
    byte[] bytes =
        new byte[freeBytes + (hasWeights() ? Double.BYTES : 0) + features.length + label.length];
    ByteBuffer packed = Packing.wrap(bytes).position(freeBytes);
    (hasWeights() ? packed.putDouble(weight) : packed).put(features).put(label);
    return bytes;
  }
}

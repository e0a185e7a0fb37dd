package io.jccl;

import java.util.Locale;

/** The type of a buffer's elements. They are stored in the machine's byte order. */
public enum ElementType {
  // The kernels take the ordinal, which is NCCL's code for the type.
  INT8(1),
  UINT8(1),
  INT32(4),
  UINT32(4),
  INT64(8),
  UINT64(8),
  /** IEEE 754 half precision. */
  FLOAT16(2),
  FLOAT32(4),
  FLOAT64(8),
  /** The upper half of a {@link #FLOAT32}. */
  BFLOAT16(2);

  private final int bytes;

  ElementType(int bytes) {
    this.bytes = bytes;
  }

  /** The size of one element. */
  public int bytes() {
    return bytes;
  }

  /** Whether this is one of the four floating-point types. */
  public boolean isFloatingPoint() {
    return this == FLOAT16 || this == FLOAT32 || this == FLOAT64 || this == BFLOAT16;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}

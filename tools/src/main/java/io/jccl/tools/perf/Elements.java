package io.jccl.tools.perf;

import io.jccl.ElementType;
import java.nio.ByteBuffer;

/**
 * Writes and reads single elements of any type. It is plain Java, so that the check of a result
 * shares no code with the kernels that it checks.
 */
final class Elements {
  private Elements() {}

  /** Writes a value, which must be so small and not negative that every type holds it exactly. */
  static void put(ByteBuffer bytes, ElementType type, int value) {
    int floatBits = Float.floatToIntBits(value);
    switch (type) {
      case INT8, UINT8 -> bytes.put((byte) value);
      case INT32, UINT32 -> bytes.putInt(value);
      case INT64, UINT64 -> bytes.putLong(value);
      case FLOAT16 -> bytes.putShort((short) (value == 0 ? 0 : (floatBits >> 13) - (112 << 10)));
      case BFLOAT16 -> bytes.putShort((short) (floatBits >> 16));
      case FLOAT32 -> bytes.putFloat(value);
      case FLOAT64 -> bytes.putDouble(value);
    }
  }

  static double get(ByteBuffer bytes, ElementType type) {
    return switch (type) {
      case INT8 -> bytes.get();
      case UINT8 -> Byte.toUnsignedInt(bytes.get());
      case INT32, UINT32 -> bytes.getInt();
      case INT64, UINT64 -> (double) bytes.getLong();
      case FLOAT16 -> half(bytes.getShort());
      case BFLOAT16 -> Float.intBitsToFloat(bytes.getShort() << 16);
      case FLOAT32 -> bytes.getFloat();
      case FLOAT64 -> bytes.getDouble();
    };
  }

  private static double half(short bits) {
    double magnitude = Float.intBitsToFloat((bits & 0x7fff) << 13) * 0x1p112;
    return bits < 0 ? -magnitude : magnitude;
  }

  /** Returns the largest relative error of one rounding to the type. */
  static double roundingError(ElementType type) {
    return switch (type) {
      case FLOAT16 -> 0x1p-11;
      case BFLOAT16 -> 0x1p-8;
      case FLOAT32 -> 0x1p-24;
      case FLOAT64 -> 0x1p-53;
      default -> 0;
    };
  }
}

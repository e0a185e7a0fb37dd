package io.jccl.tools.common;

import io.jccl.Buffer;
import io.jccl.ElementType;

/** Allocates buffers of any element type in Java arrays. */
public final class HeapBuffers {
  private HeapBuffers() {}

  public static Buffer allocate(ElementType type, int count) {
    return switch (type) {
      case INT8, UINT8 -> Buffer.of(new byte[count]).as(type);
      case INT32, UINT32 -> Buffer.of(new int[count]).as(type);
      case INT64, UINT64 -> Buffer.of(new long[count]).as(type);
      case FLOAT16, BFLOAT16 -> Buffer.of(new short[count], type);
      case FLOAT32 -> Buffer.of(new float[count]);
      case FLOAT64 -> Buffer.of(new double[count]);
    };
  }
}

package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.JcclException;

/** The kinds of memory in which {@code jccl perf} can allocate its buffers. */
enum BufferMemory {
  HEAP,
  OFFHEAP,
  SHARED,
  DEVICE;

  Buffer allocate(Communicator comm, ElementType type, long count) {
    try {
      return switch (this) {
        case HEAP -> array(type, Math.toIntExact(count));
        case OFFHEAP -> Buffer.allocate(type, count);
        case SHARED -> comm.allocate(type, count);
        case DEVICE -> comm.gpu().allocate(type, count);
      };
    } catch (OutOfMemoryError | ArithmeticException e) {
      throw new JcclException(
          "no room for %s elements of %s in %s memory".formatted(count, type, name()), e);
    }
  }

  private static Buffer array(ElementType type, int count) {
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

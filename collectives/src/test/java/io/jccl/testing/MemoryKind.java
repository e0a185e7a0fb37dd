package io.jccl.testing;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.OwnedMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The kinds of host memory that a buffer can be. Each buffer begins at an offset into its memory.
 */
public enum MemoryKind {
  ARRAY,
  HEAP_BYTES,
  DIRECT,
  OFF_HEAP;

  public Buffer allocate(ElementType type, long count) {
    int padded = (int) count + 1;
    int bytes = (int) count * type.bytes() + 3;
    return switch (this) {
      case ARRAY -> array(type, padded).slice(1, count);
      case HEAP_BYTES -> unaligned(ByteBuffer.allocate(bytes), type);
      case DIRECT -> unaligned(ByteBuffer.allocateDirect(bytes), type);
      case OFF_HEAP -> Buffer.allocate(type, padded).slice(1, count);
    };
  }

  /** Returns a buffer of the next kind each time that {@code turn} rises. */
  public static Buffer any(int turn, ElementType type, long count) {
    return values()[turn % values().length].allocate(type, count);
  }

  /** Returns a buffer on the rank's GPU, at any alignment, or on the host if it has none. */
  public static Buffer any(Communicator comm, int turn, ElementType type, long count) {
    int skew = turn % 5;
    return comm.hasGpu()
        ? comm.gpu().allocate(type, count + skew).slice(skew, count)
        : any(turn, type, count);
  }

  /**
   * Returns the native bytes in use, after freeing garbage. This enum's buffers are slices, which
   * closing does not free.
   */
  public static long bytesInUse() {
    OwnedMemory.freeUnreachable(memory -> true);
    return Allocation.liveBytes();
  }

  private static Buffer unaligned(ByteBuffer bytes, ElementType type) {
    return Buffer.of(bytes.order(ByteOrder.nativeOrder()).position(3), type);
  }

  private static Buffer array(ElementType type, int count) {
    Buffer buffer =
        switch (type.bytes()) {
          case 1 -> Buffer.of(new byte[count]);
          case 2 -> Buffer.of(new short[count], type);
          case 4 ->
              type.isFloatingPoint() ? Buffer.of(new float[count]) : Buffer.of(new int[count]);
          default ->
              type.isFloatingPoint() ? Buffer.of(new double[count]) : Buffer.of(new long[count]);
        };
    return buffer.as(type);
  }
}

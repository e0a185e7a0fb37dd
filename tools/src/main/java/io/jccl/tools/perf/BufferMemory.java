package io.jccl.tools.perf;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.tools.common.HeapBuffers;

/** The kinds of memory in which {@code jccl perf} can allocate its buffers. */
enum BufferMemory {
  HEAP,
  OFFHEAP,
  SHARED,
  DEVICE;

  Buffer allocate(Communicator comm, ElementType type, long count) {
    try {
      return switch (this) {
        case HEAP -> HeapBuffers.allocate(type, Math.toIntExact(count));
        case OFFHEAP -> Buffer.allocate(type, count);
        case SHARED -> comm.allocate(type, count);
        case DEVICE -> comm.gpu().allocate(type, count);
      };
    } catch (OutOfMemoryError | ArithmeticException e) {
      throw new JcclException(
          "no room for %s elements of %s in %s memory".formatted(count, type, name()), e);
    }
  }
}

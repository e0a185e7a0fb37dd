package io.jccl.internal.gpu;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * An array of longs in pinned host memory, which the host and a kernel both use. It starts as
 * zeros.
 */
final class PinnedWords {
  private static final VarHandle WORD =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  final long address;
  private final ByteBuffer bytes;

  PinnedWords(Allocation pinned) {
    address = pinned.address();
    bytes = HostKernels.bufferAt(address, (int) pinned.bytes());
    bytes.put(0, new byte[bytes.capacity()]);
  }

  long get(int index) {
    return (long) WORD.getAcquire(bytes, index * Long.BYTES);
  }

  void set(int index, long value) {
    WORD.setRelease(bytes, index * Long.BYTES, value);
  }

  /** Returns the word and clears it. What a kernel writes in between is lost. */
  long take(int index) {
    long value = get(index);
    if (value != 0) {
      set(index, 0);
    }
    return value;
  }
}

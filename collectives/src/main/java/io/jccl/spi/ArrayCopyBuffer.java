package io.jccl.spi;

import io.jccl.presets.HostKernels;
import java.nio.ByteBuffer;

/**
 * Native memory, one buffer for each thread, through which bytes pass when they are copied between
 * arrays of different types.
 */
final class ArrayCopyBuffer {
  static final int BYTES = 16 * 1024;

  private static final ThreadLocal<ByteBuffer> BUFFER =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(BYTES));

  private ArrayCopyBuffer() {}

  static long address() {
    return HostKernels.addressOf(BUFFER.get());
  }
}

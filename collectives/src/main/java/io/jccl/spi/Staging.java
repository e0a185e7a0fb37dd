package io.jccl.spi;

import io.jccl.presets.HostKernels;
import java.nio.ByteBuffer;

/** A thread's stopover for bytes on their way between arrays of different types. */
final class Staging {
  static final int BYTES = 16 * 1024;

  private static final ThreadLocal<ByteBuffer> BUFFER =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(BYTES));

  private Staging() {}

  static long address() {
    return HostKernels.addressOf(BUFFER.get());
  }
}

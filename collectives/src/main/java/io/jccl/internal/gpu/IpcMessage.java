package io.jccl.internal.gpu;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;

/**
 * A control message in which the ends of a GPU connection offer memory to each other, or answer.
 *
 * @param kind the type of the message, as a constant of {@link GpuConnector} or {@link IpcMappings}
 * @param number an address, or the number of an offer
 * @param words an IPC handle, an address, or nothing
 */
@SuppressWarnings("ArrayRecordComponent") // Messages are never compared.
record IpcMessage(long kind, long number, long[] words) {
  static IpcMessage of(byte[] bytes) {
    LongBuffer all = ByteBuffer.wrap(bytes).asLongBuffer();
    long[] words = new long[all.capacity() - 2];
    all.get(2, words);
    return new IpcMessage(all.get(0), all.get(1), words);
  }

  byte[] bytes() {
    ByteBuffer bytes = ByteBuffer.allocate((2 + words.length) * Long.BYTES);
    bytes.asLongBuffer().put(kind).put(number).put(words);
    return bytes.array();
  }
}

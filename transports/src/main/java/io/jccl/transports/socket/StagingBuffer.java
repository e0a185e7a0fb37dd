package io.jccl.transports.socket;

import io.jccl.presets.HostKernels;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Native memory that holds bytes until they are sent on a socket, or until the link's caller reads
 * them. Bytes are added at its back and removed at its front.
 */
final class StagingBuffer {
  private final long address;
  private final ByteBuffer words;
  private int start;
  private int end;

  StagingBuffer(long address, int bytes) {
    this.address = address;
    this.words = HostKernels.bufferAt(address, bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  int size() {
    return end - start;
  }

  int room() {
    return words.capacity() - end;
  }

  long front() {
    return address + start;
  }

  long back() {
    return address + end;
  }

  void added(long bytes) {
    end += (int) bytes;
  }

  void removed(long bytes) {
    start += (int) bytes;
    if (start == end) {
      start = 0;
      end = 0;
    }
  }

  /** Moves what is left to the beginning, to make room. */
  void compact() {
    if (start > 0) {
      HostKernels.copy(address, front(), size());
      end -= start;
      start = 0;
    }
  }

  void putWord(long word) {
    words.putLong(end, word);
    added(Long.BYTES);
  }

  long takeWord() {
    long word = words.getLong(start);
    removed(Long.BYTES);
    return word;
  }
}

package io.jccl.internal.gpu;

import io.jccl.spi.Span;
import java.util.Arrays;

/**
 * A list of longs that keeps its capacity when it is cleared, so that refilling it allocates
 * nothing.
 */
final class LongList {
  private final Span span = new Span();
  private long[] words = new long[64];
  private int size;

  LongList add(long word) {
    if (size == words.length) {
      words = Arrays.copyOf(words, 2 * size);
    }
    words[size++] = word;
    return this;
  }

  LongList addZeros(int count) {
    for (int i = 0; i < count; i++) {
      add(0);
    }
    return this;
  }

  int size() {
    return size;
  }

  void clear() {
    size = 0;
  }

  /** Copies the words to native memory, and returns the address just past them. */
  long copyTo(long address) {
    long bytes = (long) size * Long.BYTES;
    span.pointAt(words, 0, bytes).copyTo(address, bytes);
    return address + bytes;
  }
}

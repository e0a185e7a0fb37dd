package io.jccl.training.internal.state;

import java.io.Closeable;
import java.io.IOException;

/**
 * A temporary file that grows at its end. It is gone once it is closed or its process has ended.
 */
public interface ScratchFile extends Closeable {
  /** Makes scratch files in the process that calls it. */
  interface Factory {
    ScratchFile newScratchFile() throws IOException;
  }

  /** Appends the bytes, and returns the position at which to {@link #read} them. */
  long append(byte[] bytes) throws IOException;

  /** Reads back all the bytes of one call of {@link #append}. */
  void read(long position, byte[] target, int length) throws IOException;
}

package io.jccl.training.internal.state;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * One flat array of training state, such as the weights, as little-endian bytes. It moves through
 * streams a piece at a time, so that neither the heap nor the length of a Java array bounds it.
 */
public interface StateArray {
  /** This is the most bytes that one piece takes on the heap, or in one message. */
  int PIECE_BYTES = 1 << 20;

  long bytes();

  void writeTo(OutputStream out) throws IOException;

  /** Overwrites the array with the next {@link #bytes} bytes of the stream. */
  void readFrom(InputStream in) throws IOException;
}

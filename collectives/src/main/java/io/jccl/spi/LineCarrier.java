package io.jccl.spi;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Carries the lines of a {@link LineFormat} to a peer and from it, in order. No method blocks. A
 * transport implements this if a reader can poll the lines in place, as in shared memory, and turns
 * it into a link with {@link Pairing#linkOver}. The carrier chooses the flags, so that a reader can
 * tell a new line from an old one.
 */
public interface LineCarrier {
  /**
   * Packs up to this many lines from the payload, starting at the byte {@code from}, and returns
   * how many it had room for.
   */
  int write(ByteBuffer payload, int from, int lines) throws IOException;

  /** Returns true once the peer can get all lines with no further call here. */
  boolean flush() throws IOException;

  /**
   * Unpacks up to this many lines into the payload, starting at the byte {@code to}, and returns
   * how many had come.
   */
  int read(ByteBuffer payload, int to, int lines) throws IOException;

  /** Frees the carrier, as {@link Link#close} does a link. */
  void close();
}

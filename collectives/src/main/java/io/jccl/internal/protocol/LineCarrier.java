package io.jccl.internal.protocol;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Takes lines to a peer, in order, and never blocks. */
public interface LineCarrier {
  /** Packs up to this many lines from the payload, and returns how many. */
  int write(ByteBuffer payload, int from, int lines) throws IOException;

  /** True once the peer can get all lines with no further call. */
  boolean flush() throws IOException;

  /** Unpacks up to this many lines into the payload, and returns how many had come. */
  int read(ByteBuffer payload, int to, int lines) throws IOException;

  void close();
}

package io.jccl.dl4j.internal.checkpoint;

import io.jccl.dl4j.internal.network.StateArray;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;

/**
 * Holds the latest of a series of saved states, each a run of bytes of any length. A new state
 * counts only once it is whole, so a failure while writing leaves the one before it.
 */
public interface StateStore {
  /** A state that is being written. Closing it without a commit discards it. */
  interface Draft extends Closeable {
    void append(byte[] piece) throws IOException;

    void commit() throws IOException;
  }

  /** Writes the bytes of one state. */
  @FunctionalInterface
  interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  /** Opens the latest state that is intact, if there is one. */
  Optional<InputStream> openLatest() throws IOException;

  Draft create() throws IOException;

  /** Makes the content the latest state. */
  default void add(Content content) throws IOException {
    try (Draft draft = create()) {
      var pieces =
          new OutputStream() {
            @Override
            public void write(int value) throws IOException {
              draft.append(new byte[] {(byte) value});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
              draft.append(Arrays.copyOfRange(bytes, offset, offset + length));
            }
          };
      var out = new BufferedOutputStream(pieces, StateArray.PIECE_BYTES);
      content.writeTo(out);
      out.flush();
      draft.commit();
    }
  }
}

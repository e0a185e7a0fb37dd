package io.jccl.training.internal.state;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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
      OutputStream out = PieceOutputStream.buffered(draft::append, StateArray.PIECE_BYTES);
      content.writeTo(out);
      out.flush();
      draft.commit();
    }
  }
}

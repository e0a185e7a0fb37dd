package io.jccl.training.internal.checkpoint;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.training.internal.state.PieceInputStream;
import io.jccl.training.internal.state.StateArray;
import io.jccl.training.internal.state.StateStore;
import io.jccl.training.internal.state.StateStore.Content;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Lets every rank run the same code on a store that only rank 0 has. Every rank must make each
 * call.
 *
 * @param store null on every rank but 0
 */
public record BroadcastStore(@Nullable StateStore store, Communicator communicator) {
  /** Reads one state. It must read equally far on every rank, as each piece is a broadcast. */
  @FunctionalInterface
  public interface Reader {
    void readFrom(InputStream in) throws IOException;
  }

  /** Gives every rank's reader the latest state, and returns whether there was one. */
  public boolean read(Reader reader) throws IOException {
    try (InputStream source = store == null ? null : store.openLatest().orElse(null)) {
      if (broadcast(source == null ? 0 : 1) == 0) {
        return false;
      }
      reader.readFrom(new PieceInputStream(() -> nextPiece(source)));
      return true;
    }
  }

  private byte[] nextPiece(@Nullable InputStream source) throws IOException {
    byte[] read = source == null ? new byte[0] : source.readNBytes(StateArray.PIECE_BYTES);
    int length = broadcast(read.length);
    byte[] piece = source == null ? new byte[length] : read;
    communicator.broadcast(Buffer.of(piece), 0);
    return piece;
  }

  private int broadcast(int ofRankZero) {
    int[] value = {ofRankZero};
    communicator.broadcast(Buffer.of(value), 0);
    return value[0];
  }

  /** Runs the content on every rank, and stores what it writes on rank 0. */
  public void add(Content content) throws IOException {
    if (store == null) {
      content.writeTo(OutputStream.nullOutputStream());
    } else {
      store.add(content);
    }
  }
}

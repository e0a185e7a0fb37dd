package io.jccl.training.internal.state;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** A stream that hands each write to a sink as an array of its own. */
public final class PieceOutputStream extends OutputStream {
  /**
   * Takes the pieces in order, and may keep them. Other modules implement it, so it cannot be
   * Commons IO's IOConsumer, which this module's jar relocates.
   */
  @FunctionalInterface
  public interface Sink {
    void accept(byte[] piece) throws IOException;
  }

  private final Sink sink;

  private PieceOutputStream(Sink sink) {
    this.sink = sink;
  }

  /** Returns a stream that joins small writes into pieces of up to this size. It needs a flush. */
  public static OutputStream buffered(Sink sink, int pieceBytes) {
    return new BufferedOutputStream(new PieceOutputStream(sink), pieceBytes);
  }

  @Override
  public void write(int value) throws IOException {
    sink.accept(new byte[] {(byte) value});
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    sink.accept(Arrays.copyOfRange(bytes, offset, offset + length));
  }
}

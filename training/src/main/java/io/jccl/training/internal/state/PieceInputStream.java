package io.jccl.training.internal.state;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;

/** A stream that asks its source for the next piece only when a read needs that piece. */
public final class PieceInputStream extends InputStream {
  /** Gives the pieces in order, and then an empty one. */
  @FunctionalInterface
  public interface Source {
    byte[] next() throws IOException;
  }

  private final Source source;
  private ByteArrayInputStream piece = new ByteArrayInputStream(new byte[0]);

  public PieceInputStream(Source source) {
    this.source = source;
  }

  private ByteArrayInputStream piece() throws IOException {
    if (piece.available() == 0) {
      piece = new ByteArrayInputStream(source.next());
    }
    return piece;
  }

  @Override
  public int read() throws IOException {
    return piece().read();
  }

  @Override
  public int read(byte[] target, int offset, int length) throws IOException {
    return length == 0 ? 0 : piece().read(target, offset, length);
  }

  @Override
  public long skip(long count) throws IOException {
    return count <= 0 ? 0 : piece().skip(count);
  }
}

package example;

import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.NullMarked;

/** A link over a non-blocking socket, with a buffer for each direction. */
@NullMarked
final class UnixLink implements Link {
  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;

  private final SocketChannel socket;
  private final Span window = new Span();

  /** Unsent bytes lie before its position. */
  private final ByteBuffer out;

  /** Unread bytes lie between its position and its limit. */
  private final ByteBuffer in;

  UnixLink(SocketChannel socket, int bufferBytes) {
    this.socket = socket;
    out = ByteBuffer.allocate(Math.min(bufferBytes, 64 << 10) & -Long.BYTES);
    in = ByteBuffer.allocate(out.capacity()).flip();
  }

  @Override
  public int chunkBytes() {
    return out.capacity();
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    if (!hasRoom(HEADER_BYTES)) {
      return false;
    }
    for (long word : header) {
      out.putLong(word);
    }
    return true;
  }

  @Override
  public long send(Span source, boolean allowsZeroCopy) throws IOException {
    int bytes =
        hasRoom(Long.BYTES) ? (int) source.roundDown(Math.min(source.bytes(), out.remaining())) : 0;
    source.copyTo(window.pointAt(out.array(), out.position(), bytes), bytes);
    out.position(out.position() + bytes);
    return bytes;
  }

  private boolean hasRoom(int bytes) throws IOException {
    return out.remaining() >= bytes || flush();
  }

  @Override
  public boolean flush() throws IOException {
    socket.write(out.flip());
    return out.compact().position() == 0;
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    if (available(HEADER_BYTES) < HEADER_BYTES) {
      return false;
    }
    for (int i = 0; i < header.length; i++) {
      header[i] = in.getLong();
    }
    return true;
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    long bytes = Math.min(wantedBytes, available(Math.min(wantedBytes, Long.BYTES)));
    into.pointAt(in.array(), in.position(), bytes);
    return bytes;
  }

  @Override
  public void release(long bytes) {
    in.position(in.position() + (int) bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    long bytes = target.roundDown(peek(window, target.bytes()));
    window.copyTo(target, bytes);
    release(bytes);
    return bytes;
  }

  /**
   * Returns how many unread bytes there are. It reads the socket only if there are too few, so that
   * the end of the stream does not hide what a peer sent before it closed.
   */
  private int available(long leastBytes) throws IOException {
    if (in.remaining() < leastBytes) {
      int read = socket.read(in.compact());
      in.flip();
      if (read < 0) {
        throw new EOFException("the peer has closed the link");
      }
    }
    return in.remaining();
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      // The descriptor is freed all the same.
    }
  }
}

package io.jccl;

import io.jccl.internal.codec.ObjectCodec;
import java.io.InputStream;
import java.util.Objects;

/**
 * The bytes of one large object, broadcast in pieces while the root serializes it and the other
 * ranks deserialize it. So no rank holds more than one piece beside the object itself.
 *
 * <p>Serialization recurses, and may ask for the next piece with its stack nearly full. A stack
 * overflow inside a collective would leave the ranks out of step, so a helper thread makes the
 * collectives.
 */
final class ObjectStream implements AutoCloseable {
  private static final int PIECE_BYTES = 1 << 20;

  // A piece is preceded by its length. One of these two marks may be sent in place of a length.
  private static final int END = 0;
  private static final int RESTART = -1;

  private final Communicator comm;
  private final int root;
  private final HelperThread helper;
  private final byte[] piece = new byte[PIECE_BYTES];

  /** The latest length or mark. Only the helper sets it, so no stack overflow can lose one. */
  private volatile int announced = RESTART;

  private int position;

  ObjectStream(Communicator comm, int root) {
    this.comm = comm;
    this.root = root;
    this.helper = new HelperThread(comm, 0);
  }

  /** Broadcasts one piece or mark. The argument is ignored on all ranks but the root. */
  private void move(int lengthOrMark) {
    helper.call(
        () -> {
          int[] header = {lengthOrMark};
          comm.broadcast(Buffer.of(header), root);
          if (header[0] > 0) {
            comm.broadcast(Buffer.of(piece).slice(0, header[0]), root);
          }
          announced = header[0];
          return header;
        });
    position = 0;
  }

  /** Receives the root's next piece or mark, on any other rank. */
  private void receiveNext() {
    move(END);
  }

  /**
   * Returns the stream that the root writes to. The root calls {@link #finish} afterwards, even if
   * writing has failed.
   */
  ObjectCodec.Sink sink() {
    return new ObjectCodec.Sink() {
      @Override
      public void write(int oneByte) {
        write(new byte[] {(byte) oneByte}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) {
        for (int done = 0; done < length; ) {
          int count = Math.min(length - done, PIECE_BYTES - position);
          System.arraycopy(bytes, offset + done, piece, position, count);
          position += count;
          done += count;
          if (position == PIECE_BYTES) {
            move(position);
          }
        }
      }

      @Override
      public void restart() {
        move(RESTART);
      }
    };
  }

  /** Sends the root's last bytes, and the end mark. */
  void finish() {
    if (position > 0) {
      move(position);
    }
    move(END);
  }

  /**
   * Returns the stream from which another rank reads the bytes up to the next mark. The rank calls
   * {@link #drain} afterwards.
   */
  InputStream source() {
    receiveNext();
    return new InputStream() {
      @Override
      public int read() {
        return hasBytes() ? piece[position++] & 0xFF : -1;
      }

      @Override
      public int read(byte[] bytes, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, bytes.length);
        if (length == 0 || !hasBytes()) {
          return length == 0 ? 0 : -1;
        }
        int count = Math.min(length, announced - position);
        System.arraycopy(piece, position, bytes, offset, count);
        position += count;
        return count;
      }
    };
  }

  private boolean hasBytes() {
    if (announced > 0 && position >= announced) {
      receiveNext();
    }
    return announced > 0;
  }

  /** Skips to the next mark, and returns whether the root writes the object again after it. */
  boolean drain() {
    // An overflow of the caller's stack may have left a piece in progress, which must end first.
    helper.call(() -> announced);
    while (announced > 0) {
      receiveNext();
    }
    return announced == RESTART;
  }

  @Override
  public void close() {
    helper.close();
  }
}

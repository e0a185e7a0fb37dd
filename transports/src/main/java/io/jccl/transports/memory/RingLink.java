package io.jccl.transports.memory;

import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Span;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A link over two rings, in memory that both ranks have mapped. */
final class RingLink implements Link {
  /** Loans cost a round trip each, so they are larger than the frames that are copied. */
  private static final int LENDING_CHUNK_BYTES = 256 << 10;

  private final RingWriter writer;
  private final RingReader reader;
  private final int chunkBytes;
  private final Runnable unmap;
  private final Span peeked = new Span();

  /** {@code upward} is for the lower rank's memory and {@code downward} for the higher rank's. */
  record Loans(Loan upward, Loan downward) {}

  RingLink(Pairing pairing, long address, @Nullable Loans loans, Runnable unmap) {
    int bufferBytes = pairing.bufferBytes();
    Ring upward = new Ring(address, bufferBytes);
    Ring downward = new Ring(address + Ring.footprint(bufferBytes), bufferBytes);
    Loan upwardLoan = loans == null ? null : loans.upward();
    Loan downwardLoan = loans == null ? null : loans.downward();
    boolean lower = pairing.rank() < pairing.peer();
    this.writer =
        lower ? new RingWriter(upward, upwardLoan) : new RingWriter(downward, downwardLoan);
    this.reader =
        lower ? new RingReader(downward, downwardLoan) : new RingReader(upward, upwardLoan);
    this.chunkBytes = loans == null ? RingWriter.FRAME_BYTES : LENDING_CHUNK_BYTES;
    this.unmap = unmap;
  }

  static long footprint(Pairing pairing) {
    return 2 * Ring.footprint(pairing.bufferBytes());
  }

  @Override
  public int chunkBytes() {
    return chunkBytes;
  }

  @Override
  public boolean sendHeader(long[] header) {
    writer.begin(header);
    return true;
  }

  @Override
  public long send(Span source, boolean mayLend) throws IOException {
    return writer.send(source, mayLend);
  }

  @Override
  public boolean flush() throws IOException {
    return writer.flush();
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    return reader.receiveHeader(header);
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    return reader.peek(into, wantedBytes);
  }

  @Override
  public void release(long bytes) {
    reader.release(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    long length = reader.peek(peeked, target.bytes());
    if (length > 0) {
      try {
        peeked.copyTo(target, length);
      } finally {
        peeked.pointAt(0, 0);
        reader.release(length);
      }
    }
    return length;
  }

  @Override
  public void recall() {
    writer.recall();
  }

  @Override
  public void close() {
    writer.close();
    reader.close();
    unmap.run();
  }
}

package io.jccl.internal.protocol;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import io.jccl.spi.LineCarrier;
import io.jccl.spi.LineFormat;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A link in the LL or LL128 protocol. These move fixed-size <em>lines</em> that carry their own
 * ready flags, so a reader needs no separate counter. The link cuts its bytes into <em>frames</em>,
 * each of which is a word with the count, the bytes, and padding to a whole line.
 */
public final class LineLink implements Link {
  /** A full frame is a whole number of lines in either format. */
  private static final int FRAME_BYTES = 128 * 120;

  /** A frame's bytes start at this offset, after the word with their count. */
  private static final int START = Long.BYTES;

  private final LineFormat format;
  private final LineCarrier carrier;
  private final Allocation memory = Allocation.of(2L * FRAME_BYTES);
  private final long outAddress = memory.address();
  private final long inAddress = outAddress + FRAME_BYTES;
  private final ByteBuffer out = frameAt(outAddress);
  private final ByteBuffer in = frameAt(inAddress);

  private int outEnd = START;

  /**
   * How many lines of the outgoing frame have left. Once any has, nothing is added to the frame.
   */
  private int linesWritten;

  private int linesRead;
  private int inPosition;
  private int inEnd;

  public LineLink(LineFormat format, LineCarrier carrier) {
    this.format = format;
    this.carrier = carrier;
  }

  private static ByteBuffer frameAt(long address) {
    return HostKernels.bufferAt(address, FRAME_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public int chunkBytes() {
    return FRAME_BYTES - START;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    if (!makeRoom(header.length * Long.BYTES)) {
      return false;
    }
    for (long word : header) {
      out.putLong(outEnd, word);
      outEnd += Long.BYTES;
    }
    return true;
  }

  @Override
  public long send(Span source, boolean allowsZeroCopy) throws IOException {
    if (!makeRoom(Long.BYTES)) {
      return 0;
    }
    int length = (int) Math.min(source.bytes(), (FRAME_BYTES - outEnd) & -Long.BYTES);
    source.copyTo(outAddress + outEnd, length);
    outEnd += length;
    return length;
  }

  private boolean makeRoom(int bytes) throws IOException {
    return (linesWritten == 0 && FRAME_BYTES - outEnd >= bytes) || flush();
  }

  @Override
  public boolean flush() throws IOException {
    if (outEnd > START) {
      out.putLong(0, outEnd - START);
      int lines = linesOf(outEnd);
      linesWritten += carrier.write(out, linesWritten * format.payloadBytes, lines - linesWritten);
      if (linesWritten == lines) {
        linesWritten = 0;
        outEnd = START;
      }
    }
    return carrier.flush() && outEnd == START;
  }

  private int linesOf(int bytes) {
    return (bytes + format.payloadBytes - 1) / format.payloadBytes;
  }

  /** Reads what has come, and returns whether a whole frame is here with bytes left to consume. */
  private boolean hasFrame() throws IOException {
    if (inPosition < inEnd) {
      return true;
    }
    if (linesRead == 0 && (linesRead = carrier.read(in, 0, 1)) == 0) {
      return false;
    }
    long bytes = in.getLong(0);
    if (bytes <= 0 || bytes > FRAME_BYTES - START) {
      throw new IOException("a frame of " + format + " claims " + bytes + " bytes");
    }
    int lines = linesOf(START + (int) bytes);
    if (linesRead < lines) {
      linesRead += carrier.read(in, linesRead * format.payloadBytes, lines - linesRead);
    }
    if (linesRead < lines) {
      return false;
    }
    linesRead = 0;
    inPosition = START;
    inEnd = START + (int) bytes;
    return true;
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    if (!hasFrame()) {
      return false;
    }
    for (int i = 0; i < header.length; i++) {
      header[i] = in.getLong(inPosition);
      inPosition += Long.BYTES;
    }
    return true;
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    long length = available(wantedBytes);
    into.pointAt(inAddress + inPosition, length);
    return length;
  }

  @Override
  public void release(long bytes) {
    inPosition += (int) bytes;
  }

  @Override
  public long receive(Span target) throws IOException {
    long length = available(target.bytes());
    if (length > 0) {
      target.copyFrom(inAddress + inPosition, length);
      release(length);
    }
    return length;
  }

  private long available(long wantedBytes) throws IOException {
    return hasFrame() ? Math.min(wantedBytes, inEnd - inPosition) : 0;
  }

  @Override
  public void close() {
    carrier.close();
    memory.close();
  }
}

package io.jccl.internal.protocol;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import io.jccl.spi.LineCarrier;
import io.jccl.spi.LineFormat;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Carries the lines of LL or LL128 over any ordinary link, as one endless message. A line's flag is
 * its number, counted from 1. A stream never delivers half-written lines, so a wrong flag means
 * that the stream is corrupt.
 */
public final class StreamCarrier implements LineCarrier {
  private static final int STAGING_BYTES = 32 << 10;

  private final LineFormat format;
  private final Link stream;
  private final Allocation memory = Allocation.of(2L * STAGING_BYTES);
  private final long outAddress = memory.address();
  private final long inAddress = outAddress + STAGING_BYTES;
  private final ByteBuffer out = HostKernels.bufferAt(outAddress, STAGING_BYTES);
  private final ByteBuffer in = HostKernels.bufferAt(inAddress, STAGING_BYTES);
  private final Span span = new Span();
  private final long[] header = new long[Link.HEADER_WORDS];

  private boolean headerSent;
  private long linesPacked;
  private int outPosition;
  private int outEnd;

  private boolean headerReceived;
  private long linesUnpacked;
  private int inPosition;
  private int inEnd;

  public StreamCarrier(LineFormat format, Link stream) {
    this.format = format;
    this.stream = stream;
  }

  @Override
  public int write(ByteBuffer payload, int from, int lines) throws IOException {
    if (!drain()) {
      return 0;
    }
    int count = Math.min(lines, STAGING_BYTES / format.lineBytes);
    for (int i = 0; i < count; i++) {
      format.pack(
          payload, from + i * format.payloadBytes, out, i * format.lineBytes, ++linesPacked);
    }
    outPosition = 0;
    outEnd = count * format.lineBytes;
    return count;
  }

  private boolean drain() throws IOException {
    headerSent = headerSent || stream.sendHeader(header);
    long taken = 1;
    while (headerSent && outPosition < outEnd && taken > 0) {
      taken = stream.send(span.pointAt(outAddress + outPosition, outEnd - outPosition), false);
      outPosition += (int) taken;
    }
    return headerSent && outPosition == outEnd;
  }

  @Override
  public boolean flush() throws IOException {
    boolean drained = drain();
    return stream.flush() && drained;
  }

  @Override
  public int read(ByteBuffer payload, int to, int lines) throws IOException {
    headerReceived = headerReceived || stream.receiveHeader(header);
    int count = 0;
    for (; headerReceived && count < lines && hasLine(); count++) {
      if (!format.unpack(
          in, inPosition, ++linesUnpacked, payload, to + count * format.payloadBytes)) {
        throw new IOException("line " + linesUnpacked + " of " + format + " has a wrong flag");
      }
      inPosition += format.lineBytes;
    }
    return count;
  }

  private boolean hasLine() throws IOException {
    if (inEnd - inPosition < format.lineBytes) {
      inEnd -= inPosition;
      HostKernels.copy(inAddress, inAddress + inPosition, inEnd);
      inPosition = 0;
      inEnd += (int) stream.receive(span.pointAt(inAddress + inEnd, STAGING_BYTES - inEnd));
    }
    return inEnd - inPosition >= format.lineBytes;
  }

  @Override
  public void close() {
    stream.close();
    memory.close();
  }
}

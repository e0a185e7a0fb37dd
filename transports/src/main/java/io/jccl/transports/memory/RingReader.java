package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The receiving end of a {@link Ring}. */
final class RingReader {
  private final Ring ring;
  private final @Nullable Loan loan;

  /** The number of the frame being read, which is also how many have been consumed. */
  private long frame;

  private boolean frameOpen;
  private @Nullable Loan frameLoan;
  private long frameAddress;
  private int frameBytes;
  private int readBytes;
  private int dataOffset;

  RingReader(Ring ring, @Nullable Loan loan) {
    this.ring = ring;
    this.loan = loan;
  }

  boolean receiveHeader(long[] header) throws IOException {
    if (!openFrame()) {
      return false;
    }
    ring.getHeader(frame, header);
    if (frameBytes == 0) {
      consumeFrame();
    }
    return true;
  }

  long peek(Span into, long wantedBytes) throws IOException {
    if (!frameOpen && !openFrame()) {
      return 0;
    }
    long length = Math.min(wantedBytes, frameBytes - readBytes);
    if (frameLoan == null) {
      into.pointAt(frameAddress + readBytes, length);
    } else {
      frameLoan.beginReading();
      into.pointInto(frameLoan.span, readBytes, length);
    }
    return length;
  }

  void release(long bytes) {
    if (frameLoan != null) {
      frameLoan.endReading();
    }
    readBytes += (int) bytes;
    if (readBytes == frameBytes) {
      consumeFrame();
    }
  }

  private boolean openFrame() throws IOException {
    long stamp = ring.published(frame);
    if (stamp < 0) {
      // The writer may have published its last frame between the two loads.
      if (ring.isWriterClosed() && ring.published(frame) < 0) {
        throw Ring.closedByPeer();
      }
      return false;
    }
    frameOpen = true;
    frameBytes = (int) stamp & ~Ring.LENT;
    readBytes = 0;
    if (((int) stamp & Ring.LENT) != 0) {
      frameLoan = loan;
    } else if (frameBytes <= Ring.INLINE_BYTES) {
      frameAddress = ring.inlineAddress(frame);
    } else {
      frameAddress = ring.dataAddress + dataOffset;
      dataOffset += Ring.padded(frameBytes);
      dataOffset = dataOffset == ring.dataBytes ? 0 : dataOffset;
    }
    return true;
  }

  private void consumeFrame() {
    frameOpen = false;
    frameLoan = null;
    ring.setConsumed(++frame);
  }

  void close() {
    ring.closeReader();
  }
}

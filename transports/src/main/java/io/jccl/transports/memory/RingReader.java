package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;

/** The receiving end of a {@link Ring}. */
final class RingReader {
  private final Ring ring;
  private final Span peeked = new Span();
  private final Loans loans;

  /** The number of the frame being read, which is also how many have been consumed. */
  private long frame;

  private boolean frameOpen;
  private boolean frameIsLent;
  private long frameAddress;
  private int frameBytes;
  private int readBytes;
  private int dataOffset;

  RingReader(Ring ring, Loans loans) {
    this.ring = ring;
    this.loans = loans;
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
    if (frameIsLent) {
      loans.beginReading(frame, into, readBytes, length);
    } else {
      into.pointAt(frameAddress + readBytes, length);
    }
    return length;
  }

  void release(long bytes) throws IOException {
    if (frameIsLent) {
      loans.endReading();
    }
    readBytes += (int) bytes;
    if (readBytes == frameBytes) {
      consumeFrame();
    }
  }

  long receive(Span target) throws IOException {
    if (!frameOpen && !openFrame()) {
      return 0;
    }
    if (frameIsLent && readBytes == 0 && loans.invites(target, frameBytes)) {
      if (!loans.takeWritten()) {
        throwIfWriterClosed();
        return 0;
      }
      consumeFrame();
      return frameBytes;
    }
    long length = peek(peeked, target.bytes());
    try {
      peeked.copyTo(target, length);
    } finally {
      peeked.pointAt(0, 0);
      release(length);
    }
    return length;
  }

  /** A lender that succeeds cannot close before its frame is consumed. */
  private void throwIfWriterClosed() throws IOException {
    if (ring.isWriterClosed()) {
      throw Ring.closedByPeer();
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
      frameIsLent = true;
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
    frameIsLent = false;
    ring.setConsumed(++frame);
  }

  void close() {
    ring.closeReader();
  }
}

package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;

/** The receiving end of a {@link RingMemory}, which defines frames and stamps. */
final class RingReader {
  private final RingMemory ring;
  private final Span peeked = new Span();
  private final ZeroCopy zeroCopy;

  /** The number of the frame being read, which is also how many have been consumed. */
  private long frame;

  private boolean frameOpen;
  private boolean frameIsZeroCopy;
  private long frameAddress;
  private int frameBytes;
  private int readBytes;
  private int dataOffset;

  RingReader(RingMemory ring, ZeroCopy zeroCopy) {
    this.ring = ring;
    this.zeroCopy = zeroCopy;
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
    if (frameIsZeroCopy) {
      zeroCopy.beginReading(frame, into, readBytes, length);
    } else {
      into.pointAt(frameAddress + readBytes, length);
    }
    return length;
  }

  void release(long bytes) throws IOException {
    if (frameIsZeroCopy) {
      zeroCopy.endReading();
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
    if (frameIsZeroCopy && readBytes == 0 && zeroCopy.requestsWrite(target, frameBytes)) {
      if (!zeroCopy.takeWritten()) {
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

  /**
   * Throws if the writer has closed while its zero-copy frame is unconsumed. A successful send
   * waits until that frame is consumed, so such a close means that the writer has failed.
   */
  private void throwIfWriterClosed() throws IOException {
    if (ring.isWriterClosed()) {
      throw RingMemory.closedByPeer();
    }
  }

  private boolean openFrame() throws IOException {
    long stamp = ring.published(frame);
    if (stamp < 0) {
      // The writer may have published its last frame between the two loads.
      if (ring.isWriterClosed() && ring.published(frame) < 0) {
        throw RingMemory.closedByPeer();
      }
      return false;
    }
    frameOpen = true;
    frameBytes = (int) stamp & ~RingMemory.ZERO_COPY;
    readBytes = 0;
    if (((int) stamp & RingMemory.ZERO_COPY) != 0) {
      frameIsZeroCopy = true;
    } else if (frameBytes <= RingMemory.INLINE_BYTES) {
      frameAddress = ring.inlineAddress(frame);
    } else {
      frameAddress = ring.dataAddress + dataOffset;
      dataOffset += RingMemory.padded(frameBytes);
      dataOffset = dataOffset == ring.dataBytes ? 0 : dataOffset;
    }
    return true;
  }

  private void consumeFrame() {
    frameOpen = false;
    frameIsZeroCopy = false;
    ring.setConsumed(++frame);
  }

  void close() {
    ring.closeReader();
  }
}

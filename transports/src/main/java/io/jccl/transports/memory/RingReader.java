package io.jccl.transports.memory;

import io.jccl.spi.Span;
import java.io.IOException;

/** The receiving end of a {@link RingMemory}, which defines frames and stamps. */
final class RingReader {
  /**
   * The reader tells the writer of consumed frames only this often, or once they take an eighth of
   * the data area. A writer that waits for room polls that count, so each store to it would cost
   * the reader a trip between the cores.
   */
  private static final int FRAMES_PER_REPORT = RingMemory.CELLS / 4;

  /**
   * A peek fetches at most this much of a {@link KernelCopy} frame, so that the bytes stay in the
   * L2 cache.
   */
  private static final int MAX_FETCHED_BYTES = 256 << 10;

  private final RingMemory ring;
  private final Span peeked = new Span();
  private final ZeroCopy zeroCopy;
  private final KernelCopy kernelCopy;

  /** The number of the frame being read, which is also how many have been consumed. */
  private long frame;

  private boolean frameOpen;

  /** This is {@link RingMemory#ZERO_COPY}, {@link RingMemory#KERNEL_COPY} or 0. */
  private int frameFlag;

  /**
   * This is the address of the frame's first byte. Of a kernel-copy frame only the fetched part is
   * in this process, and the address is such that offsets into that part are right.
   */
  private long frameAddress;

  private int frameBytes;
  private int readBytes;

  /** The bytes of a kernel-copy frame up to this offset have been fetched. */
  private int fetchedBytes;

  private int dataOffset;
  private int unreportedRoom;
  private boolean hasWaited;

  RingReader(RingMemory ring, ZeroCopy zeroCopy, KernelCopy kernelCopy) {
    this.ring = ring;
    this.zeroCopy = zeroCopy;
    this.kernelCopy = kernelCopy;
  }

  /** Returns the size of the open frame if one system call can copy all of it, and otherwise 0. */
  int kernelCopyBytes() {
    return frameFlag == RingMemory.KERNEL_COPY ? frameBytes : 0;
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
    if (frameFlag == RingMemory.ZERO_COPY) {
      zeroCopy.beginReading(frame, into, readBytes, length);
      return length;
    }
    if (frameFlag == RingMemory.KERNEL_COPY) {
      length = Math.min(length, fetch());
    }
    into.pointAt(frameAddress + readBytes, length);
    return length;
  }

  /**
   * Returns how many unread bytes of a kernel-copy frame are in this process. They are fetched into
   * the data area, which is free, since the writer waits until this frame is consumed.
   */
  private int fetch() throws IOException {
    if (fetchedBytes <= readBytes) {
      int length = Math.min(frameBytes - readBytes, Math.min(ring.dataBytes, MAX_FETCHED_BYTES));
      if (!copyByKernel(ring.dataAddress, length)) {
        return 0;
      }
      frameAddress = ring.dataAddress - readBytes;
      fetchedBytes = readBytes + length;
    }
    return fetchedBytes - readBytes;
  }

  private boolean copyByKernel(long target, long bytes) throws IOException {
    boolean copied = kernelCopy.read(frame, readBytes, target, bytes);
    if (!copied) {
      ring.refuse(frameBytes - readBytes);
      consumeFrame();
    }
    return copied;
  }

  void release(long bytes) throws IOException {
    if (frameFlag == RingMemory.ZERO_COPY) {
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
    long length = Math.min(target.bytes(), frameBytes - readBytes);
    if (frameFlag == 0) {
      target.copyFrom(frameAddress + readBytes, length);
    } else if (frameFlag == RingMemory.KERNEL_COPY && target.isNative()) {
      if (!copyByKernel(target.address(), length)) {
        return 0;
      }
    } else {
      return receiveExposed(target);
    }
    release(length);
    return length;
  }

  private long receiveExposed(Span target) throws IOException {
    if (frameFlag == RingMemory.ZERO_COPY
        && readBytes == 0
        && zeroCopy.requestsWrite(target, frameBytes)) {
      if (!zeroCopy.takeWritten()) {
        throwIfWriterClosed();
        return 0;
      }
      consumeFrame();
      return frameBytes;
    }
    long length = peek(peeked, target.bytes());
    if (length > 0) {
      try {
        peeked.copyTo(target, length);
      } finally {
        peeked.pointAt(0, 0);
        release(length);
      }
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
      hasWaited = true;
      return false;
    }
    if (frame % RingMemory.CELLS_FETCHED_AHEAD == 0) {
      fetchCellsAhead();
    }
    frameOpen = true;
    frameFlag = (int) stamp & (RingMemory.ZERO_COPY | RingMemory.KERNEL_COPY);
    frameBytes = (int) stamp - frameFlag;
    readBytes = 0;
    if (frameFlag != 0) {
      fetchedBytes = 0;
    } else if (frameBytes <= RingMemory.INLINE_BYTES) {
      frameAddress = ring.inlineAddress(frame);
    } else {
      int room = RingMemory.padded(frameBytes);
      frameAddress = ring.dataAddress + dataOffset;
      unreportedRoom += room;
      dataOffset = dataOffset + room == ring.dataBytes ? 0 : dataOffset + room;
    }
    return true;
  }

  /**
   * Loads the next cells at once if the writer is that far ahead, as a Broadcast's root often is,
   * so that their trips between the cores overlap. Loading a cell too soon would delay the writer.
   */
  private void fetchCellsAhead() {
    if (!hasWaited && ring.published(frame + RingMemory.CELLS_FETCHED_AHEAD) >= 0) {
      for (int ahead = 1; ahead < RingMemory.CELLS_FETCHED_AHEAD; ahead++) {
        ring.published(frame + ahead);
      }
    }
    hasWaited = false;
  }

  private void consumeFrame() {
    frame++;
    if (frameFlag != 0 || frame % FRAMES_PER_REPORT == 0 || unreportedRoom >= ring.dataBytes / 8) {
      ring.setConsumed(frame);
      unreportedRoom = 0;
    }
    frameOpen = false;
    frameFlag = 0;
  }

  void close() {
    ring.setConsumed(frame);
    ring.closeReader();
  }
}

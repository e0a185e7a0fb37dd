package io.jccl.transports.memory;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;

/** The sending end of a {@link RingMemory}, which defines frames and cells. */
final class RingWriter {
  /** A frame is small enough that the reader works on one while the next is written. */
  private static final int FRAME_BYTES = 64 << 10;

  /**
   * A zero-copy send may be this large, which is more than {@link #FRAME_BYTES}. Each one costs a
   * round trip to the reader, and none is copied into the ring, where it would take room in the
   * cache.
   */
  private static final int ZERO_COPY_CHUNK_BYTES = 1 << 20;

  /** Up to this size, the cache lines of the next frame are fetched ahead. */
  private static final int MAX_PREPARED_BYTES = 4 << 10;

  private final RingMemory ring;
  private final ZeroCopy zeroCopy;
  private final KernelCopy kernelCopy;
  private final int frameBytes;
  private final FrameCopier copier = new FrameCopier();
  private final long[] header = new long[Link.HEADER_WORDS];

  /** For each cell, this is the room that its frame has in the data area. */
  private final int[] roomOfFrame = new int[RingMemory.CELLS];

  private boolean headerPending;
  private long written;

  /** The cells of the frames before this one have been fetched for writing. */
  private long prepared;

  /** This lags behind the reader's count, which is read only when the ring looks full. */
  private long knownConsumed;

  private int dataOffset;
  private int freeBytes;
  private int exposedBytes;
  private int chunkBytes = FRAME_BYTES;

  RingWriter(RingMemory ring, ZeroCopy zeroCopy, KernelCopy kernelCopy) {
    this.kernelCopy = kernelCopy;
    this.ring = ring;
    this.zeroCopy = zeroCopy;
    this.freeBytes = ring.dataBytes;
    this.frameBytes = Math.min(FRAME_BYTES, RingMemory.padded(ring.dataBytes / 4));
  }

  /**
   * Returns how many bytes the caller should send at a time. That depends on whether the latest
   * large send was zero-copy, since the next one is likely to be of the same kind.
   */
  int chunkBytes() {
    return kernelCopy.isInUse() ? ZERO_COPY_CHUNK_BYTES : chunkBytes;
  }

  /**
   * Keeps a message's header, to publish it with the first bytes. The header of an empty message
   * may still be waiting, and is published first.
   */
  boolean begin(long[] newHeader) throws IOException {
    if (!flush()) {
      return false;
    }
    header[0] = newHeader[0];
    header[1] = newHeader[1];
    header[2] = newHeader[2];
    headerPending = true;
    return true;
  }

  long send(Span source, boolean allowsZeroCopy) throws IOException {
    if (source.bytes() <= RingMemory.INLINE_BYTES) {
      return sendInline(source);
    }
    if (exposedBytes > 0) {
      return pollExposed();
    }
    return allowsZeroCopy && hasRoom(0) && expose(source) ? 0 : sendCopy(source);
  }

  private int sendInline(Span source) throws IOException {
    if (!hasRoom(0)) {
      return 0;
    }
    int length = (int) source.bytes();
    source.copyTo(ring.inlineAddress(written), length);
    publish(length, 0);
    return length;
  }

  private boolean expose(Span source) {
    int flag;
    if (zeroCopy.expose(source, written)) {
      flag = RingMemory.ZERO_COPY;
      chunkBytes = ZERO_COPY_CHUNK_BYTES;
    } else if (kernelCopy.expose(source, written)) {
      flag = RingMemory.KERNEL_COPY;
    } else {
      return false;
    }
    exposedBytes = (int) source.bytes();
    publish(exposedBytes | flag, 0);
    return true;
  }

  private int sendCopy(Span source) throws IOException {
    if (source.bytes() >= FRAME_BYTES) {
      chunkBytes = FRAME_BYTES;
    }
    int length = (int) Math.min(source.bytes(), Math.min(frameBytes, ring.dataBytes - dataOffset));
    int room = RingMemory.padded(length);
    if (!hasRoom(room)) {
      return 0;
    }
    copier.copy(source, ring.dataAddress + dataOffset, length);
    publish(length, room);
    if (room <= MAX_PREPARED_BYTES) {
      // The next frame is likely as large, and its cache lines can be fetched while this one
      // travels.
      HostKernels.prepareToWrite(
          ring.dataAddress + dataOffset,
          Math.min(room, Math.min(freeBytes, ring.dataBytes - dataOffset)));
    }
    return length;
  }

  private long pollExposed() throws IOException {
    zeroCopy.serve();
    reclaimConsumed();
    if (knownConsumed < written) {
      return 0;
    }
    zeroCopy.onConsumed();
    int taken = kernelCopy.takenOf(exposedBytes);
    exposedBytes = 0;
    return taken;
  }

  /** A message with no bytes still needs a frame for its header. */
  boolean flush() throws IOException {
    if (headerPending && hasRoom(0)) {
      publish(0, 0);
    }
    return !headerPending;
  }

  private boolean hasRoom(int room) throws IOException {
    if (written - knownConsumed == RingMemory.CELLS || freeBytes < room) {
      reclaimConsumed();
    }
    return written - knownConsumed < RingMemory.CELLS && freeBytes >= room;
  }

  private void reclaimConsumed() throws IOException {
    long consumed = ring.consumedOf(written);
    for (; knownConsumed < consumed; knownConsumed++) {
      freeBytes += roomOfFrame[(int) knownConsumed & (RingMemory.CELLS - 1)];
    }
  }

  private void publish(int lengthAndFlags, int room) {
    if (headerPending) {
      ring.putHeader(written, header);
      headerPending = false;
    }
    ring.publish(written, lengthAndFlags);
    roomOfFrame[(int) written++ & (RingMemory.CELLS - 1)] = room;
    if (prepared <= written) {
      prepareCells();
    }
    freeBytes -= room;
    dataOffset = dataOffset + room == ring.dataBytes ? 0 : dataOffset + room;
  }

  /** Fetching several cells at once overlaps their trips between the cores. */
  private void prepareCells() {
    long end = Math.min(written + RingMemory.CELLS_FETCHED_AHEAD, knownConsumed + RingMemory.CELLS);
    for (prepared = written; prepared < end; prepared++) {
      ring.prepareCell(prepared);
    }
  }

  void close() {
    ring.closeWriter();
  }
}

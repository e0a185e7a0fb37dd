package io.jccl.transports.memory;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;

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
  private final int frameBytes;
  private final FrameCopier copier = new FrameCopier();
  private final long[] header = new long[Link.HEADER_WORDS];

  /** For each cell, this is the room that its frame has in the data area. */
  private final int[] roomOfFrame = new int[RingMemory.CELLS];

  /**
   * The bytes of a tiny frame are first copied here, and from here into the frame's cell by plain
   * stores. The first copy is a native call, which ends in a memory fence. A fence between the
   * stores to a cell would let the polling reader pull the cell's cache line back to its core.
   */
  private final ByteBuffer inline =
      ByteBuffer.allocateDirect(RingMemory.INLINE_BYTES + Long.BYTES).alignedSlice(Long.BYTES);

  private final long inlineAddress = HostKernels.addressOf(inline);

  private boolean headerPending;
  private long written;

  /** This lags behind the reader's count, which is read only when the ring looks full. */
  private long knownConsumed;

  private int dataOffset;
  private int freeBytes;
  private int exposedBytes;
  private int chunkBytes = FRAME_BYTES;

  RingWriter(RingMemory ring, ZeroCopy zeroCopy) {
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
    return chunkBytes;
  }

  void begin(long[] newHeader) {
    System.arraycopy(newHeader, 0, header, 0, header.length);
    headerPending = true;
  }

  long send(Span source, boolean allowsZeroCopy) throws IOException {
    if (exposedBytes > 0) {
      return pollExposed();
    }
    if (allowsZeroCopy
        && source.bytes() > RingMemory.INLINE_BYTES
        && hasRoom(0)
        && zeroCopy.expose(source, written)) {
      exposedBytes = (int) source.bytes();
      chunkBytes = ZERO_COPY_CHUNK_BYTES;
      publish(exposedBytes | RingMemory.ZERO_COPY, 0);
      return 0;
    }
    if (source.bytes() >= FRAME_BYTES) {
      chunkBytes = FRAME_BYTES;
    }
    int length = (int) Math.min(source.bytes(), Math.min(frameBytes, ring.dataBytes - dataOffset));
    int room = length <= RingMemory.INLINE_BYTES ? 0 : RingMemory.padded(length);
    if (!hasRoom(room)) {
      return 0;
    }
    if (room == 0) {
      source.copyTo(inlineAddress, length);
      ring.putInline(written, inline);
    } else {
      copier.copy(source, ring.dataAddress + dataOffset, length);
    }
    publish(length, room);
    if (room > 0 && room <= MAX_PREPARED_BYTES) {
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
    int taken = exposedBytes;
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
    if (written - knownConsumed < RingMemory.CELLS) {
      ring.prepareCell(written);
    }
    freeBytes -= room;
    dataOffset = dataOffset + room == ring.dataBytes ? 0 : dataOffset + room;
  }

  void close() {
    ring.closeWriter();
  }
}

package io.jccl.transports.memory;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The sending end of a {@link Ring}. */
final class RingWriter {
  /** Small enough that the reader works on one frame while the next is written. */
  private static final int FRAME_BYTES = 64 << 10;

  /** Below this, copying is quicker than waiting for the peer to read. */
  private static final int LEAST_LOAN_BYTES = 16 << 10;

  private static final int MOST_PREPARED_BYTES = 4 << 10;

  private final Ring ring;
  private final @Nullable Loan loan;
  private final int frameBytes;
  private final FrameCopier copier = new FrameCopier();
  private final long[] header = new long[Link.HEADER_WORDS];

  /** Per cell, the room that its frame has in the data area. */
  private final int[] roomOfFrame = new int[Ring.CELLS];

  /**
   * A native call ends in a fence. Between the stores to a cell, that would let the polling reader
   * take the line back, so a cell's bytes are gathered here first.
   */
  private final ByteBuffer inline =
      ByteBuffer.allocateDirect(Ring.INLINE_BYTES + Long.BYTES).alignedSlice(Long.BYTES);

  private final long inlineAddress = HostKernels.addressOf(inline);

  private boolean headerPending;
  private long written;

  /** Lags the reader's count, which is read only when the ring looks full. */
  private long knownConsumed;

  private int dataOffset;
  private int freeBytes;
  private int lentBytes;

  RingWriter(Ring ring, @Nullable Loan loan) {
    this.ring = ring;
    this.loan = loan;
    this.freeBytes = ring.dataBytes;
    this.frameBytes = Math.min(FRAME_BYTES, Ring.padded(ring.dataBytes / 4));
  }

  /** Loans cost a round trip each, so they are larger than the frames that are copied. */
  int chunkBytes() {
    return loan == null ? FRAME_BYTES : 4 * FRAME_BYTES;
  }

  void begin(long[] newHeader) {
    System.arraycopy(newHeader, 0, header, 0, header.length);
    headerPending = true;
  }

  long send(Span source, boolean mayLend) throws IOException {
    if (loan != null && lentBytes > 0) {
      return collect(loan);
    }
    if (loan != null && mayLend && source.bytes() >= LEAST_LOAN_BYTES) {
      if (hasRoom(0)) {
        lentBytes = (int) source.bytes();
        loan.span.pointInto(source, 0, lentBytes);
        publish(lentBytes | Ring.LENT, 0);
      }
      return 0;
    }
    int length = (int) Math.min(source.bytes(), Math.min(frameBytes, ring.dataBytes - dataOffset));
    int room = length <= Ring.INLINE_BYTES ? 0 : Ring.padded(length);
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
    if (room > 0 && room <= MOST_PREPARED_BYTES) {
      // The next frame is likely as large, and its lines can come while this one travels.
      HostKernels.prepareToWrite(
          ring.dataAddress + dataOffset,
          Math.min(room, Math.min(freeBytes, ring.dataBytes - dataOffset)));
    }
    return length;
  }

  private long collect(Loan lent) throws IOException {
    catchUp();
    if (knownConsumed < written) {
      return 0;
    }
    lent.span.pointAt(0, 0);
    int returned = lentBytes;
    lentBytes = 0;
    return returned;
  }

  /** A message with no bytes still needs a frame for its header. */
  boolean flush() throws IOException {
    if (headerPending && hasRoom(0)) {
      publish(0, 0);
    }
    return !headerPending;
  }

  private boolean hasRoom(int room) throws IOException {
    if (written - knownConsumed == Ring.CELLS || freeBytes < room) {
      catchUp();
    }
    return written - knownConsumed < Ring.CELLS && freeBytes >= room;
  }

  private void catchUp() throws IOException {
    long consumed = ring.consumedOf(written);
    for (; knownConsumed < consumed; knownConsumed++) {
      freeBytes += roomOfFrame[(int) knownConsumed & (Ring.CELLS - 1)];
    }
  }

  private void publish(int lengthAndFlags, int room) {
    if (headerPending) {
      ring.putHeader(written, header);
      headerPending = false;
    }
    ring.publish(written, lengthAndFlags);
    roomOfFrame[(int) written++ & (Ring.CELLS - 1)] = room;
    freeBytes -= room;
    dataOffset = dataOffset + room == ring.dataBytes ? 0 : dataOffset + room;
  }

  void recall() {
    if (loan != null) {
      loan.recall();
    }
  }

  void close() {
    ring.closeWriter();
  }
}

package io.jccl.testing;

import io.jccl.presets.HostKernels;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/**
 * One direction of an in-memory link: a ring of a few slots, with one writer and one reader. It is
 * small, so that tests meet full links, and it takes every chance to let the reader read in place,
 * so that a schedule which overwrites what it is still sending gives a wrong result.
 */
final class Pipe {
  static final int CHUNK_BYTES = 32 << 10;

  private static final int SLOTS = 4;
  private static final int MIN_ZERO_COPY_BYTES = 4 << 10;

  private final ByteBuffer memory = ByteBuffer.allocateDirect(SLOTS * CHUNK_BYTES);
  private final long address = HostKernels.addressOf(memory);
  private final Span[] slots = Stream.generate(Span::new).limit(SLOTS).toArray(Span[]::new);
  private final Span front = new Span();

  /** The reader holds this from peek to release, so that a recall waits for it. */
  private final Lock reading = new ReentrantLock();

  private volatile long written;
  private volatile long read;
  private volatile boolean closed;

  /** How many bytes of the writer's own memory the newest slot points at. */
  private long zeroCopyBytes;

  private boolean recalled;
  private long readBytesOfSlot;

  boolean writeHeader(long[] header) throws IOException {
    if (!isDrainedTo(SLOTS - 1)) {
      return false;
    }
    for (int i = 0; i < header.length; i++) {
      memory.putLong(offsetOf(written) + i * Long.BYTES, header[i]);
    }
    written++;
    return true;
  }

  long write(Span source, boolean allowsZeroCopy) throws IOException {
    if (zeroCopyBytes > 0) {
      long taken = isDrainedTo(0) ? zeroCopyBytes : 0;
      zeroCopyBytes -= taken;
      return taken;
    }
    if (!isDrainedTo(SLOTS - 1)) {
      return 0;
    }
    long bytes = Math.min(source.bytes(), CHUNK_BYTES);
    Span slot = slots[(int) (written % SLOTS)];
    if (allowsZeroCopy && bytes >= MIN_ZERO_COPY_BYTES) {
      slot.pointInto(source, 0, bytes);
      zeroCopyBytes = bytes;
    } else {
      source.copyTo(slot.pointAt(address + offsetOf(written), bytes), bytes);
    }
    written++;
    return bytes - zeroCopyBytes;
  }

  /** Whether at most this many slots are unread. It throws if that can never come to be. */
  private boolean isDrainedTo(int unreadSlots) throws IOException {
    // The flag is read first, because the reader may take a slot just before it closes.
    boolean wasClosed = closed;
    return readyOrOpen(written - read <= unreadSlots, wasClosed);
  }

  private boolean hasSlot() throws IOException {
    boolean wasClosed = closed;
    return readyOrOpen(read < written, wasClosed);
  }

  private static boolean readyOrOpen(boolean ready, boolean wasClosed) throws IOException {
    if (!ready && wasClosed) {
      throw new IOException("the peer has closed the link");
    }
    return ready;
  }

  boolean readHeader(long[] header) throws IOException {
    if (!hasSlot()) {
      return false;
    }
    for (int i = 0; i < header.length; i++) {
      header[i] = memory.getLong(offsetOf(read) + i * Long.BYTES);
    }
    read++;
    return true;
  }

  long peek(Span into, long wantedBytes) throws IOException {
    if (wantedBytes == 0 || !hasSlot()) {
      return 0;
    }
    reading.lock();
    if (recalled && read == written - 1) {
      reading.unlock();
      throw new IOException("the peer has recalled its memory");
    }
    Span slot = slots[(int) (read % SLOTS)];
    long bytes = Math.min(wantedBytes, slot.bytes() - readBytesOfSlot);
    into.pointInto(slot, readBytesOfSlot, bytes);
    return bytes;
  }

  void release(long bytes) {
    readBytesOfSlot += bytes;
    if (readBytesOfSlot == slots[(int) (read % SLOTS)].bytes()) {
      readBytesOfSlot = 0;
      read++;
    }
    reading.unlock();
  }

  long read(Span target) throws IOException {
    long bytes = peek(front, target.bytes());
    if (bytes > 0) {
      front.copyTo(target, bytes);
      release(bytes);
    }
    return bytes;
  }

  void recall() {
    reading.lock();
    recalled = zeroCopyBytes > 0;
    reading.unlock();
  }

  void close() {
    closed = true;
  }

  private static int offsetOf(long slot) {
    return (int) (slot % SLOTS) * CHUNK_BYTES;
  }
}

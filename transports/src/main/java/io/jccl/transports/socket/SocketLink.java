package io.jccl.transports.socket;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.Posix;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;

/**
 * A link over one non-blocking socket. Small parts gather in a stage and leave in one packet; large
 * ones go between the socket and the caller's memory directly.
 */
final class SocketLink implements Link {
  /** The kernel has its own buffers; a larger stage would only fall out of the cache. */
  private static final int MOST_STAGE_BYTES = 256 << 10;

  /** From here on, a copy costs more than a system call of its own. */
  private static final int DIRECT_BYTES = 16 << 10;

  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;

  private final int fd;
  private final int stageBytes;
  private final Allocation memory;
  private final Stage outgoing;
  private final Stage incoming;

  SocketLink(int fd, int bufferBytes) {
    this.fd = fd;
    this.stageBytes = Math.min(bufferBytes, MOST_STAGE_BYTES) & -Long.BYTES;
    // With room for the header, a first chunk is as whole as the others.
    int capacity = stageBytes + HEADER_BYTES;
    this.memory = Allocation.of(2L * capacity);
    this.incoming = new Stage(memory.address(), capacity);
    this.outgoing = new Stage(memory.address() + capacity, capacity);
  }

  @Override
  public int chunkBytes() {
    return stageBytes;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    if (outgoing.room() < HEADER_BYTES && !flush()) {
      return false;
    }
    outgoing.put(header);
    return true;
  }

  @Override
  public long send(Span source, boolean mayLend) throws IOException {
    if (source.isNative() && source.bytes() >= DIRECT_BYTES) {
      return write(source.address(), source.bytes());
    }
    if (outgoing.room() < Long.BYTES && !flush()) {
      return 0;
    }
    long length = source.roundDown(Math.min(source.bytes(), outgoing.room()));
    source.copyTo(outgoing.back(), length);
    outgoing.added(length);
    return length;
  }

  @Override
  public boolean flush() throws IOException {
    if (outgoing.size() > 0) {
      write(0, 0);
    }
    return outgoing.size() == 0;
  }

  /** Writes the stage and then a range, and returns how much of the range went. */
  private long write(long address, long bytes) throws IOException {
    int staged = outgoing.size();
    long sent = Posix.check(Posix.sendTwo(fd, outgoing.front(), staged, address, bytes), "send");
    outgoing.removed(Math.min(sent, staged));
    return Math.max(0, sent - staged);
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    if (!fillTo(HEADER_BYTES)) {
      return false;
    }
    incoming.take(header);
    return true;
  }

  @Override
  public long peek(Span into, long wantedBytes) throws IOException {
    long length = available(wantedBytes);
    into.pointAt(incoming.front(), length);
    return length;
  }

  @Override
  public void release(long bytes) {
    incoming.removed(bytes);
  }

  @Override
  public long receive(Span target) throws IOException {
    if (incoming.size() == 0 && target.isNative() && target.bytes() >= DIRECT_BYTES) {
      return read(target.address(), target.bytes());
    }
    long length = target.roundDown(available(target.bytes()));
    target.copyFrom(incoming.front(), length);
    incoming.removed(length);
    return length;
  }

  /** Reads the socket only if the stage may hold less than one element. */
  private long available(long wantedBytes) throws IOException {
    fillTo((int) Math.min(wantedBytes, Long.BYTES));
    return Math.min(wantedBytes, incoming.size());
  }

  private boolean fillTo(int bytes) throws IOException {
    if (incoming.size() < bytes) {
      incoming.compact();
      incoming.added(read(incoming.back(), incoming.room()));
    }
    return incoming.size() >= bytes;
  }

  private long read(long address, long bytes) throws IOException {
    return Posix.check(Posix.receive(fd, address, bytes), "receive");
  }

  @Override
  public void close() {
    Posix.closeDescriptor(fd);
    memory.close();
  }
}

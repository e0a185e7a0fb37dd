package io.jccl.transports.socket;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A link over one non-blocking socket. Small parts gather in a stage and leave in one packet; large
 * ones go between the socket and native memory directly. Arrays have no address, so they pass
 * through the stage, or through a buffer that many links share and none leaves anything in.
 */
final class SocketLink implements Link {
  /** The kernel has its own buffers; a larger stage would only fall out of the cache. */
  private static final int MOST_STAGE_BYTES = 256 << 10;

  /** Both stages of a link that shares its buffer fit one page. */
  private static final int SMALL_STAGE_BYTES = 1 << 10;

  /** From here on, a copy costs more than a system call of its own. */
  private static final int DIRECT_BYTES = 16 << 10;

  private static final int HEADER_BYTES = HEADER_WORDS * Long.BYTES;

  private final ByteStream stream;
  private final int chunkBytes;
  private final int directBytes;
  private final @Nullable Allocation shared;
  private final Allocation memory;
  private final Stage outgoing;
  private final Stage incoming;

  private SocketLink(ByteStream stream, int stageBytes, @Nullable Allocation shared) {
    this.stream = stream;
    this.shared = shared;
    this.chunkBytes = shared == null ? stageBytes : (int) shared.bytes();
    this.directBytes = shared == null ? DIRECT_BYTES : stageBytes;
    // With room for the header, a first chunk is as whole as the others.
    int capacity = stageBytes + HEADER_BYTES;
    this.memory = Allocation.of(2L * capacity);
    this.incoming = new Stage(memory.address(), capacity);
    this.outgoing = new Stage(memory.address() + capacity, capacity);
  }

  static SocketLink staging(ByteStream stream, int bufferBytes) {
    return new SocketLink(stream, stageBytes(bufferBytes), null);
  }

  static SocketLink sharing(ByteStream stream, Allocation shared) {
    return new SocketLink(stream, SMALL_STAGE_BYTES, shared);
  }

  static int stageBytes(int bufferBytes) {
    return Math.min(bufferBytes, MOST_STAGE_BYTES) & -Long.BYTES;
  }

  @Override
  public int chunkBytes() {
    return chunkBytes;
  }

  /** The outgoing stage, once it has this much room. */
  @Nullable Stage stageWithRoom(int bytes) throws IOException {
    return outgoing.room() >= bytes || flush() ? outgoing : null;
  }

  /** The incoming stage, once it holds this much. Reads the socket only if it does not. */
  @Nullable Stage stageHolding(int bytes) throws IOException {
    if (incoming.size() < bytes) {
      incoming.compact();
      incoming.added(stream.receive(incoming.back(), incoming.room()));
    }
    return incoming.size() >= bytes ? incoming : null;
  }

  @Override
  public boolean sendHeader(long[] header) throws IOException {
    if (stageWithRoom(HEADER_BYTES) == null) {
      return false;
    }
    for (long word : header) {
      outgoing.putWord(word);
    }
    return true;
  }

  @Override
  public long send(Span source, boolean mayLend) throws IOException {
    boolean large = source.bytes() >= directBytes;
    if (large && source.isNative()) {
      return write(source.address(), source.bytes());
    }
    if (stageWithRoom(large && shared != null ? SMALL_STAGE_BYTES : Long.BYTES) == null) {
      return 0;
    }
    if (large && shared != null) {
      return sendThrough(shared, source);
    }
    long length = source.roundDown(Math.min(source.bytes(), outgoing.room()));
    source.copyTo(outgoing.back(), length);
    outgoing.added(length);
    return length;
  }

  /**
   * After a short write, the next bytes go in the stage. That ends on a whole element, and holds
   * off the next copy until the socket has room again.
   */
  private long sendThrough(Allocation buffer, Span source) throws IOException {
    long length = Math.min(source.bytes(), buffer.bytes());
    source.copyTo(buffer.address(), length);
    long sent = write(buffer.address(), length);
    long taken = Math.min(length, (sent + outgoing.room()) & -Long.BYTES);
    HostKernels.copy(outgoing.back(), buffer.address() + sent, taken - sent);
    outgoing.added(taken - sent);
    return taken;
  }

  @Override
  public boolean flush() throws IOException {
    if (outgoing.size() > 0) {
      write(0, 0);
    }
    return outgoing.size() == 0 && stream.flush();
  }

  /** Writes the stage and then a range, and returns how much of the range went. */
  private long write(long address, long bytes) throws IOException {
    int staged = outgoing.size();
    long sent = stream.send(outgoing.front(), staged, address, bytes);
    outgoing.removed(Math.min(sent, staged));
    return Math.max(0, sent - staged);
  }

  @Override
  public boolean receiveHeader(long[] header) throws IOException {
    if (stageHolding(HEADER_BYTES) == null) {
      return false;
    }
    for (int i = 0; i < header.length; i++) {
      header[i] = incoming.takeWord();
    }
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
    if (target.bytes() >= directBytes && target.roundDown(incoming.size()) == 0) {
      if (target.isNative()) {
        return stream.receive(target.address(), target.bytes());
      }
      if (shared != null) {
        return receiveThrough(shared, target);
      }
    }
    long length = target.roundDown(available(target.bytes()));
    target.copyFrom(incoming.front(), length);
    incoming.removed(length);
    return length;
  }

  /** The stage keeps the part of an element that comes at the end. */
  private long receiveThrough(Allocation buffer, Span target) throws IOException {
    int staged = incoming.size();
    long wanted = Math.min(target.bytes(), buffer.bytes());
    long length = staged + stream.receive(buffer.address() + staged, wanted - staged);
    HostKernels.copy(buffer.address(), incoming.front(), staged);
    incoming.removed(staged);
    long whole = target.roundDown(length);
    target.copyFrom(buffer.address(), whole);
    HostKernels.copy(incoming.back(), buffer.address() + whole, length - whole);
    incoming.added(length - whole);
    return whole;
  }

  /** Reads the socket only if the stage may hold less than one element. */
  private long available(long wantedBytes) throws IOException {
    stageHolding((int) Math.min(wantedBytes, Long.BYTES));
    return Math.min(wantedBytes, incoming.size());
  }

  @Override
  public void close() {
    stream.close();
    memory.close();
  }
}

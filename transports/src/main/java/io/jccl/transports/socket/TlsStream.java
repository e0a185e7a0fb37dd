package io.jccl.transports.socket;

import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;

/**
 * Carries on a TLS session that Netty began, on the caller's thread. Records are sealed and opened
 * in arrays, where the JDK's cipher is fastest.
 */
final class TlsStream implements ByteStream {
  /** How many records share a system call. */
  private static final int RECORDS = 4;

  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  private final ByteStream socket;
  private final SSLEngine engine;
  private final int recordBytes;
  private final Allocation memory;
  private final Span array = new Span();

  private final ByteBuffer record;

  /** Records for the kernel. Data leaves one record's room, for answers to key updates. */
  private final Stage sealed;

  /** Where the kernel puts what goes into {@link #arrived}. */
  private final long landing;

  private final ByteBuffer arrived;
  private final ByteBuffer opened;

  /** Whether {@link #arrived} is known to hold no whole record. */
  private boolean starved = true;

  private TlsStream(ByteStream socket, SSLEngine engine) {
    this.socket = socket;
    this.engine = engine;
    recordBytes = engine.getSession().getPacketBufferSize();
    int sealedBytes = (RECORDS + 1) * recordBytes;
    record = ByteBuffer.allocate(recordBytes);
    arrived = ByteBuffer.allocate(RECORDS * recordBytes).flip();
    opened = ByteBuffer.allocate(engine.getSession().getApplicationBufferSize()).flip();
    memory = Allocation.of((long) sealedBytes + arrived.capacity());
    sealed = new Stage(memory.address(), sealedBytes);
    landing = memory.address() + sealedBytes;
  }

  /** Typed as the interface, so that this class is not even loaded while TLS is off. */
  static ByteStream over(ByteStream socket, SSLEngine engine) {
    return new TlsStream(socket, engine);
  }

  @Override
  public int fd() {
    return socket.fd();
  }

  @Override
  public long send(long first, long firstBytes, long second, long secondBytes) throws IOException {
    if (!flush() || firstBytes + secondBytes == 0) {
      return 0;
    }
    ByteBuffer[] parts = {view(first, firstBytes), view(second, secondBytes)};
    long offered = (long) parts[0].remaining() + parts[1].remaining();
    long taken = 0;
    while (taken < offered && sealed.room() >= 2 * recordBytes) {
      taken += seal(parts);
    }
    flush();
    return taken;
  }

  /** Cut to more than one call can take, so no byte after the cut is taken before it. */
  private ByteBuffer view(long address, long bytes) {
    long most = (RECORDS + 1L) * recordBytes;
    return bytes == 0 ? NOTHING : HostKernels.bufferAt(address, (int) Math.min(bytes, most));
  }

  private int seal(ByteBuffer... parts) throws SSLException {
    SSLEngineResult result = engine.wrap(parts, record.clear());
    if (result.getStatus() != Status.OK || result.bytesProduced() == 0) {
      throw new SSLException("TLS cannot send: " + result);
    }
    array.pointAt(record.array(), 0, record.position()).copyTo(sealed.back(), record.position());
    sealed.added(record.position());
    return result.bytesConsumed();
  }

  @Override
  public boolean flush() throws IOException {
    if (sealed.size() > 0) {
      sealed.removed(socket.send(sealed.front(), sealed.size(), 0, 0));
    }
    return sealed.size() == 0;
  }

  /** The socket is read only while nothing was given, so its end comes after all the data. */
  @Override
  public long receive(long address, long bytes) throws IOException {
    long given = 0;
    while (given < bytes && (opened.hasRemaining() || openRecord(given == 0))) {
      int length = (int) Math.min(bytes - given, opened.remaining());
      array.pointAt(opened.array(), opened.position(), length).copyTo(address + given, length);
      opened.position(opened.position() + length);
      given += length;
    }
    return given;
  }

  private boolean openRecord(boolean mayRead) throws IOException {
    while (!opened.hasRemaining()) {
      if ((starved && !(mayRead && read())) || !answerKeyUpdate()) {
        return false;
      }
      Status status = engine.unwrap(arrived, opened.clear()).getStatus();
      opened.flip();
      if (status == Status.CLOSED || status == Status.BUFFER_OVERFLOW) {
        throw new SSLException("TLS cannot receive: " + status);
      }
      starved = status == Status.BUFFER_UNDERFLOW || !arrived.hasRemaining();
      for (Runnable task; (task = engine.getDelegatedTask()) != null; ) {
        task.run();
      }
    }
    return true;
  }

  private boolean read() throws IOException {
    int length = (int) socket.receive(landing, (long) arrived.capacity() - arrived.remaining());
    if (length > 0) {
      int end = arrived.compact().position();
      array.pointAt(arrived.array(), end, length).copyFrom(landing, length);
      arrived.limit(end + length).position(0);
      starved = false;
    }
    return length > 0;
  }

  /**
   * The engine opens nothing until it has sealed its answer. That then waits for this end's next
   * data, since a peer that closes with unread bytes resets the connection.
   */
  private boolean answerKeyUpdate() throws IOException {
    while (engine.getHandshakeStatus() == HandshakeStatus.NEED_WRAP) {
      if (sealed.room() < recordBytes && !flush()) {
        return false;
      }
      seal(NOTHING);
    }
    return true;
  }

  @Override
  public boolean holdsInput() {
    return opened.hasRemaining() || !starved;
  }

  /** Both ends know each message's length, so a stream that is cut short needs no alert to show. */
  @Override
  public void close() {
    socket.close();
    memory.close();
  }
}

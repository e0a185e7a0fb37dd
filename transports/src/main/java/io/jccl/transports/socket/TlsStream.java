package io.jccl.transports.socket;

import io.jccl.presets.HostKernels;
import io.jccl.spi.HostMemory;
import io.jccl.spi.Span;
import io.jccl.spi.TransportContext;
import java.io.IOException;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;

/**
 * Carries on a TLS session that Netty began, on the caller's thread. Records are encrypted and
 * decrypted in arrays, where the JDK's cipher is fastest.
 */
final class TlsStream implements ByteStream {
  /** How many records share a system call. */
  private static final int RECORDS = 4;

  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  private final ByteStream socket;
  private final SSLEngine engine;
  private final int recordBytes;
  private final HostMemory memory;
  private final Span array = new Span();

  private final ByteBuffer record;

  /**
   * Encrypted records that wait for the kernel. A send always leaves room for one more record,
   * which the answer to a key update may need.
   */
  private final StagingBuffer encrypted;

  /**
   * The native memory that the kernel receives into, from where the bytes are copied to {@link
   * #arrived}.
   */
  private final long receiveAddress;

  private final ByteBuffer arrived;
  private final ByteBuffer decrypted;

  /** Whether {@link #arrived} is known to hold no whole record. */
  private boolean lacksRecord = true;

  private TlsStream(ByteStream socket, SSLEngine engine, TransportContext context) {
    this.socket = socket;
    this.engine = engine;
    recordBytes = engine.getSession().getPacketBufferSize();
    int encryptedBytes = (RECORDS + 1) * recordBytes;
    record = ByteBuffer.allocate(recordBytes);
    arrived = ByteBuffer.allocate(RECORDS * recordBytes).flip();
    decrypted = ByteBuffer.allocate(engine.getSession().getApplicationBufferSize()).flip();
    memory = context.allocate((long) encryptedBytes + arrived.capacity());
    encrypted = new StagingBuffer(memory.address(), encryptedBytes);
    receiveAddress = memory.address() + encryptedBytes;
  }

  /**
   * Wraps a socket. The return type is {@link ByteStream}, so that the JVM need not load this class
   * to verify a caller, and never loads it while TLS is off.
   */
  static ByteStream over(ByteStream socket, SSLEngine engine, TransportContext context) {
    return new TlsStream(socket, engine, context);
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
    while (taken < offered && encrypted.room() >= 2 * recordBytes) {
      taken += encrypt(parts);
    }
    flush();
    return taken;
  }

  /**
   * Wraps the front of a range. The view is limited to more bytes than one {@link #send} can take,
   * so a send never reaches the second range while the first has bytes beyond its view.
   */
  private ByteBuffer view(long address, long bytes) {
    long most = (RECORDS + 1L) * recordBytes;
    return bytes == 0 ? NOTHING : HostKernels.bufferAt(address, (int) Math.min(bytes, most));
  }

  private int encrypt(ByteBuffer... parts) throws SSLException {
    SSLEngineResult result = engine.wrap(parts, record.clear());
    if (result.getStatus() != Status.OK || result.bytesProduced() == 0) {
      throw new SSLException("TLS cannot send: " + result);
    }
    array.pointAt(record.array(), 0, record.position()).copyTo(encrypted.back(), record.position());
    encrypted.added(record.position());
    return result.bytesConsumed();
  }

  @Override
  public boolean flush() throws IOException {
    if (encrypted.size() > 0) {
      encrypted.removed(socket.send(encrypted.front(), encrypted.size(), 0, 0));
    }
    return encrypted.size() == 0;
  }

  /**
   * Reads the socket only while this call has no bytes to return yet. A read throws at the end of
   * the stream, so the caller gets all the data before that exception.
   */
  @Override
  public long receive(long address, long bytes) throws IOException {
    long given = 0;
    while (given < bytes && (decrypted.hasRemaining() || decryptRecord(given == 0))) {
      int length = (int) Math.min(bytes - given, decrypted.remaining());
      array
          .pointAt(decrypted.array(), decrypted.position(), length)
          .copyTo(address + given, length);
      decrypted.position(decrypted.position() + length);
      given += length;
    }
    return given;
  }

  private boolean decryptRecord(boolean mayRead) throws IOException {
    while (!decrypted.hasRemaining()) {
      if ((lacksRecord && !(mayRead && read())) || !answerKeyUpdate()) {
        return false;
      }
      Status status = engine.unwrap(arrived, decrypted.clear()).getStatus();
      decrypted.flip();
      if (status == Status.CLOSED || status == Status.BUFFER_OVERFLOW) {
        throw new SSLException("TLS cannot receive: " + status);
      }
      lacksRecord = status == Status.BUFFER_UNDERFLOW || !arrived.hasRemaining();
      for (Runnable task; (task = engine.getDelegatedTask()) != null; ) {
        task.run();
      }
    }
    return true;
  }

  private boolean read() throws IOException {
    int length =
        (int) socket.receive(receiveAddress, (long) arrived.capacity() - arrived.remaining());
    if (length > 0) {
      int end = arrived.compact().position();
      array.pointAt(arrived.array(), end, length).copyFrom(receiveAddress, length);
      arrived.limit(end + length).position(0);
      lacksRecord = false;
    }
    return length > 0;
  }

  /**
   * Encrypts the answer to the peer's TLS key update, since the engine decrypts nothing until then.
   * The answer normally stays queued until this end next sends data. If it were sent at once, the
   * peer might close its socket with the answer unread, which resets the connection.
   */
  private boolean answerKeyUpdate() throws IOException {
    while (engine.getHandshakeStatus() == HandshakeStatus.NEED_WRAP) {
      if (encrypted.room() < recordBytes && !flush()) {
        return false;
      }
      encrypt(NOTHING);
    }
    return true;
  }

  @Override
  public boolean holdsInput() {
    return decrypted.hasRemaining() || !lacksRecord;
  }

  /**
   * Sends no TLS alert. Both ends know each message's length, so they notice a stream that is cut
   * short.
   */
  @Override
  public void close() {
    socket.close();
    memory.close();
  }
}

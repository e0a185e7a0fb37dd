package io.jccl.transports.socket;

import io.jccl.spi.DataSocket;
import io.jccl.spi.TransportContext;
import java.io.IOException;

/**
 * A socket that sends from and receives into native memory. No method blocks, and one thread at a
 * time uses it.
 */
interface ByteStream {
  /** Takes ownership of the socket. */
  static ByteStream over(DataSocket socket, TransportContext context) {
    PlainStream plain = new PlainStream(socket.fd());
    return socket.tls() == null ? plain : TlsStream.over(plain, socket.tls(), context);
  }

  /** Returns the socket's file descriptor, to poll it. */
  int fd();

  /**
   * Sends the first range of memory followed by the second, as far as is possible without blocking,
   * and returns how many bytes it took from both together.
   */
  long send(long first, long firstBytes, long second, long secondBytes) throws IOException;

  /** Returns whether the kernel has all that was taken. */
  boolean flush() throws IOException;

  /** Returns how many bytes it gave, which may be 0. It throws at the end of the stream. */
  long receive(long address, long bytes) throws IOException;

  /** Whether {@link #receive} may give more even if the socket is not readable. */
  boolean holdsInput();

  void close();
}

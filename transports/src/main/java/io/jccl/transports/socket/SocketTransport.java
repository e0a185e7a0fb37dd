package io.jccl.transports.socket;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.presets.Posix;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;

/** Links any two ranks over TCP. Netty makes the connection, and then leaves it to the engine. */
public final class SocketTransport implements Transport {

  @Override
  public String name() {
    return "Socket";
  }

  @Override
  public int priority() {
    return 900;
  }

  @Override
  public Link connect(Pairing pairing) throws IOException {
    int fd = ((InternalPairing) pairing).controlPlane().openSocket(pairing.peer(), pairing.lane());
    try {
      // Until the peer answers, its Netty may still be reading from the socket.
      pairing.exchange(new byte[0]);
      return new SocketLink(fd, pairing.bufferBytes());
    } catch (IOException | RuntimeException | Error e) {
      Posix.closeDescriptor(fd);
      throw e;
    }
  }
}

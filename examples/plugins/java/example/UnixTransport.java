package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;

/** A network of Unix domain sockets, for ranks of one host that have no shared memory. */
@NullMarked
public final class UnixTransport implements Transport {
  private static final byte[] NOTHING = {};

  @Override
  public String name() {
    return "Unix";
  }

  /** JCCL tries this transport after IB, and before Socket. */
  @Override
  public int priority() {
    return 800;
  }

  @Override
  public @Nullable Link connect(Pairing pairing) throws IOException {
    if (!pairing.sameHost()) {
      return null;
    }
    SocketChannel socket = pairing.rank() < pairing.peer() ? accept(pairing) : dial(pairing);
    socket.configureBlocking(false);
    return new UnixLink(socket, pairing.bufferBytes());
  }

  /**
   * Listens in a new folder that only its owner can enter, so that no other user can pose as the
   * peer.
   */
  private static SocketChannel accept(Pairing pairing) throws IOException {
    Path file = Files.createTempDirectory("unix").resolve("socket");
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      server.bind(UnixDomainSocketAddress.of(file));
      pairing.exchange(file.toString().getBytes(UTF_8));
      // This waits until the peer has connected. It ends if the peer dies, and accept would not.
      pairing.exchange(NOTHING);
      return server.accept();
    } finally {
      Files.deleteIfExists(file);
      Files.delete(file.getParent());
    }
  }

  private static SocketChannel dial(Pairing pairing) throws IOException {
    String file = new String(pairing.exchange(NOTHING), UTF_8);
    SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(file));
    try {
      pairing.exchange(NOTHING);
      return socket;
    } catch (IOException | RuntimeException e) {
      socket.close();
      throw e;
    }
  }
}

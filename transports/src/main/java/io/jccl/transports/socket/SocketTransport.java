package io.jccl.transports.socket;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Links any two ranks over TCP. Netty makes the connections, and then leaves them to the engine.
 */
public final class SocketTransport implements Transport {
  private static final int LEAST_QUEUE_BYTES = 1 << 10;
  private static final int MOST_QUEUE_BYTES = 512 << 10;

  private @Nullable Allocation sharedBuffer;

  @Override
  public String name() {
    return "Socket";
  }

  @Override
  public int priority() {
    return 900;
  }

  @Override
  public boolean encrypts() {
    return true;
  }

  @Override
  public Link connect(Pairing given) throws IOException {
    InternalPairing pairing = (InternalPairing) given;
    boolean shares =
        pairing.carriesMessages() && pairing.settings().get(SettingsTable.NET_SHARED_BUFFERS);
    String nic = pairing.controlPlane().interfaces().get(pairing.nic());
    Striping striping =
        agree(
            shares
                ? Striping.NONE
                : Striping.of(pairing.settings(), Path.of("/sys/class/net", nic), pairing::warn),
            pairing);
    List<ByteStream> streams = openSockets(pairing, 1 + striping.sockets());
    pairing
        .log()
        .info(
            Subsystem.NET,
            "rank %s is reached through %s, with %s sockets and %s helper threads%s"
                .formatted(
                    pairing.peer(),
                    nic,
                    streams.size(),
                    striping.threads(),
                    pairing.settings().get(SettingsTable.TLS) ? ", under TLS" : ""));
    if (shares && striping.threads() == 0) {
      return SocketLink.sharing(streams.get(0), sharedBuffer(pairing));
    }
    SocketLink main = SocketLink.staging(streams.get(0), pairing.bufferBytes());
    return striping.threads() == 0
        ? main
        : striped(main, streams.subList(1, streams.size()), striping.threads(), pairing);
  }

  /** The counts of the end that listens hold for both. */
  private static Striping agree(Striping mine, Pairing pairing) throws IOException {
    byte[] theirs =
        pairing.exchange(new byte[] {(byte) mine.threads(), (byte) mine.socketsPerThread()});
    return pairing.rank() < pairing.peer() ? mine : new Striping(theirs[0], theirs[1]);
  }

  private static List<ByteStream> openSockets(InternalPairing pairing, int count)
      throws IOException {
    List<ByteStream> streams = new ArrayList<>();
    try {
      while (streams.size() < count) {
        int number = pairing.lane() << 8 | streams.size();
        streams.add(
            ByteStream.over(
                pairing
                    .controlPlane()
                    .openSocket(pairing.peer(), number, pairing.nic(), pairing.peerNic())));
      }
      // Until the peer answers, its Netty may still be reading from the sockets.
      pairing.exchange(new byte[0]);
      return streams;
    } catch (IOException | RuntimeException e) {
      streams.forEach(ByteStream::close);
      throw e;
    }
  }

  private static Link striped(
      SocketLink main, List<ByteStream> streams, int threads, InternalPairing pairing)
      throws IOException {
    int share = pairing.bufferBytes() / streams.size();
    int queueBytes = Math.max(LEAST_QUEUE_BYTES, Math.min(MOST_QUEUE_BYTES, share)) & -Long.BYTES;
    List<Stripe> stripes = streams.stream().map(stream -> new Stripe(stream, queueBytes)).toList();
    List<Helper> helpers = new ArrayList<>();
    Link link = new StripedLink(main, stripes, helpers);
    try {
      while (helpers.size() < threads) {
        IntStream served =
            IntStream.iterate(helpers.size(), i -> i < streams.size(), i -> i + threads);
        helpers.add(
            new Helper(
                served.mapToObj(stripes::get).toList(),
                work -> pairing.newThread("socket-to-" + pairing.peer(), work)));
      }
      return link;
    } catch (IOException | RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private synchronized Allocation sharedBuffer(Pairing pairing) {
    if (sharedBuffer == null) {
      sharedBuffer = Allocation.of(SocketLink.stageBytes(pairing.bufferBytes()));
    }
    return sharedBuffer;
  }

  @Override
  public synchronized void close() {
    if (sharedBuffer != null) {
      sharedBuffer.close();
    }
  }
}

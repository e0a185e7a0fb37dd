package io.jccl.transports.socket;

import io.jccl.spi.HostMemory;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import io.jccl.spi.TransportContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Links any two ranks over TCP. JCCL opens the sockets, and the link then makes the system calls on
 * the caller's thread, since a hand-off to another thread costs more than a small message.
 */
public final class SocketTransport implements Transport {
  private static final int MIN_QUEUE_BYTES = 1 << 10;
  private static final int MAX_QUEUE_BYTES = 512 << 10;

  private @Nullable HostMemory sharedBuffer;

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
  public Link connect(Pairing pairing) throws IOException {
    boolean shares = pairing.carriesMessages() && pairing.context().isOn("MCCL_NET_SHARED_BUFFERS");
    TransportContext context = pairing.context();
    String nic = pairing.networkInterface();
    Striping striping =
        agree(
            shares
                ? Striping.NONE
                : Striping.of(context, Path.of("/sys/class/net", nic), pairing::warn),
            pairing);
    List<ByteStream> streams = openSockets(pairing, 1 + striping.sockets());
    context.info(
        "rank %s is reached through %s, with %s sockets and %s helper threads%s"
            .formatted(
                pairing.peer(),
                nic,
                streams.size(),
                striping.threads(),
                context.isOn("JCCL_TLS") ? ", under TLS" : ""));
    if (shares && striping.threads() == 0) {
      return SocketLink.sharing(streams.get(0), sharedBuffer(pairing), context);
    }
    SocketLink main = SocketLink.staging(streams.get(0), pairing.bufferBytes(), context);
    return striping.threads() == 0
        ? main
        : striped(main, streams.subList(1, streams.size()), striping.threads(), pairing);
  }

  /** Agrees on the counts of threads and sockets. Those of the lower rank hold for both ends. */
  private static Striping agree(Striping mine, Pairing pairing) throws IOException {
    byte[] theirs =
        pairing.exchange(new byte[] {(byte) mine.threads(), (byte) mine.socketsPerThread()});
    return pairing.rank() < pairing.peer() ? mine : new Striping(theirs[0], theirs[1]);
  }

  private static List<ByteStream> openSockets(Pairing pairing, int count) throws IOException {
    List<ByteStream> streams = new ArrayList<>();
    try {
      while (streams.size() < count) {
        streams.add(ByteStream.over(pairing.openSocket(streams.size()), pairing.context()));
      }
      // Netty opened the sockets, and at the peer it may still be reading from them, and so would
      // consume this link's data. The peer answers this exchange once it has taken its sockets
      // over.
      pairing.exchange(new byte[0]);
      return streams;
    } catch (IOException | RuntimeException e) {
      streams.forEach(ByteStream::close);
      throw e;
    }
  }

  private static Link striped(
      SocketLink main, List<ByteStream> streams, int threads, Pairing pairing) throws IOException {
    int bytesPerStripe = pairing.bufferBytes() / streams.size();
    int queueBytes =
        Math.max(MIN_QUEUE_BYTES, Math.min(MAX_QUEUE_BYTES, bytesPerStripe)) & -Long.BYTES;
    List<Stripe> stripes =
        streams.stream().map(stream -> new Stripe(stream, queueBytes, pairing.context())).toList();
    List<StripeWorker> workers = new ArrayList<>();
    Link link = new StripedLink(main, stripes, workers);
    try {
      while (workers.size() < threads) {
        IntStream served =
            IntStream.iterate(workers.size(), i -> i < streams.size(), i -> i + threads);
        workers.add(
            new StripeWorker(
                served.mapToObj(stripes::get).toList(),
                work -> pairing.newThread("socket-to-" + pairing.peer(), work)));
      }
      return link;
    } catch (IOException | RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private synchronized HostMemory sharedBuffer(Pairing pairing) {
    if (sharedBuffer == null) {
      sharedBuffer = pairing.context().allocate(SocketLink.stagingBytes(pairing.bufferBytes()));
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

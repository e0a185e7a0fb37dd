package io.jccl.transports;

import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import io.jccl.transports.socket.SocketTransport;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** A third party's network: TCP, with a count of what rank 0 sends. Only MCCL_NET selects it. */
public final class TappedNetwork implements Transport {
  static final Map<Integer, AtomicLong> BYTES_BY_LINK = new ConcurrentHashMap<>();

  /** Comes before {@code connect} and each of a link's methods, and may hold it up or fail it. */
  interface Tap {
    Tap NONE = (pairing, method) -> {};

    void before(Pairing pairing, String method) throws IOException;
  }

  static volatile Tap tap = Tap.NONE;

  private final Transport sockets = new SocketTransport();

  @Override
  public String name() {
    return "Tapped";
  }

  @Override
  public int priority() {
    return sockets.priority() + 1;
  }

  @Override
  public Link connect(Pairing pairing) throws IOException {
    tap.before(pairing, "connect");
    Link link = sockets.connect(pairing);
    return (Link)
        Proxy.newProxyInstance(
            Link.class.getClassLoader(),
            new Class<?>[] {Link.class},
            (proxy, method, arguments) -> {
              tap.before(pairing, method.getName());
              Object result = method.invoke(link, arguments);
              if (pairing.rank() == 0 && method.getName().equals("send")) {
                BYTES_BY_LINK
                    .computeIfAbsent(pairing.lane(), linkId -> new AtomicLong())
                    .addAndGet((Long) result);
              }
              return result;
            });
  }

  @Override
  public void close() {
    sockets.close();
  }
}

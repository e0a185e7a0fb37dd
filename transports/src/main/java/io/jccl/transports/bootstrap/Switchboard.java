package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.settings.Settings;
import io.jccl.transports.bootstrap.Message.DataHello;
import io.jccl.transports.bootstrap.Message.Failure;
import io.jccl.transports.bootstrap.Message.Goodbye;
import io.jccl.transports.bootstrap.Message.Hello;
import io.jccl.transports.bootstrap.Message.Parcel;
import io.jccl.transports.bootstrap.Message.Seat;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A rank's listener and its control connections, which open as peers are needed. */
final class Switchboard implements ControlPlane, Connection.Handler {
  /** How long closing waits for the peers to read the goodbye and hang up. */
  private static final long GOODBYE_MILLIS = 1_000;

  private final int rank;
  private final Secret secret;
  private final Bootstrap.Listener listener;
  private final Supplier<Deadline> deadlines;
  private final Network.Listener sockets;
  private final Endpoint endpoint;
  private final DataSockets dataSockets = new DataSockets();

  /** A pair has two connections if both ends dialled at once. */
  private final Map<Connection, Integer> peerOf = new ConcurrentHashMap<>();

  /**
   * The one connection that this rank sends on, per peer, so that its messages keep their order.
   */
  private final Map<Integer, Connection> routes = new ConcurrentHashMap<>();

  private final Set<Integer> saidGoodbye = ConcurrentHashMap.newKeySet();
  private final AtomicReference<@Nullable Failure> failure = new AtomicReference<>();
  private volatile List<Seat> seats = List.of();
  private volatile boolean closed;

  Switchboard(
      int rank,
      Secret secret,
      Settings settings,
      Bootstrap.Listener listener,
      Supplier<Deadline> deadlines) {
    this.rank = rank;
    this.secret = secret;
    this.listener = listener;
    this.deadlines = deadlines;
    this.sockets = Network.listen(settings, secret, this);
    this.endpoint = sockets.endpoint();
    listener.onEvent("listening on " + endpoint);
  }

  Endpoint endpoint() {
    return endpoint;
  }

  void seat(List<Seat> table) {
    seats = List.copyOf(table);
  }

  @Override
  public String communicatorId() {
    return secret.fingerprint();
  }

  @Override
  public List<Member> members() {
    return seats.stream().map(Seat::member).toList();
  }

  /** Returns the connection to send on. */
  Connection connectTo(int peer) throws IOException {
    Connection route = routes.get(peer);
    if (route != null) {
      return route;
    }
    Connection connection = dial(peer, 0, null);
    // On the network thread, so that no answer can arrive before we know whom it is from.
    return deadlines
        .get()
        .await(
            Network.THREAD.submit(
                () -> {
                  connection.send(new Hello(rank, peer));
                  return register(connection, peer);
                }));
  }

  private Connection dial(int peer, int peerNic, @Nullable InetAddress source) throws IOException {
    Endpoint wanted = Endpoint.parse(seats.get(peer).endpoint()).startingAt(peerNic);
    Endpoint target = wanted.apartFrom(endpoint);
    boolean asWanted = target.addresses().get(0).equals(wanted.addresses().get(0));
    Connection connection =
        Network.dial(target, asWanted ? source : null, secret, this, deadlines.get());
    listener.onEvent("connected to rank " + peer + ", " + connection);
    return connection;
  }

  @Override
  public List<String> interfaces() {
    return sockets.interfaces();
  }

  @Override
  public void send(int peer, int lane, byte[] bytes) throws IOException {
    connectTo(peer).send(new Parcel(lane, bytes));
  }

  @Override
  public int openSocket(int peer, int number, int nic, int peerNic) throws IOException {
    if (rank > peer) {
      List<InetSocketAddress> own = endpoint.addresses();
      dial(peer, peerNic, own.size() == 1 ? null : own.get(nic).getAddress())
          .sendAndDetach(
              new DataHello(rank, peer, number), fd -> dataSockets.put(peer, number, fd));
    }
    return dataSockets.take(peer, number, deadlines.get());
  }

  @Override
  public Bootstrap.MeetingPoint openChildMeeting(String label, Settings settings) {
    return new Meeting(settings, secret.derive(label));
  }

  @Override
  public String childId(String label, String address) {
    return new Ticket(secret.derive(label), Endpoint.parse(address)).encode();
  }

  @Override
  public void onMessage(Connection from, Message message) {
    Integer peer = peerOf.get(from);
    if (message instanceof Hello hello && hello.to() == rank) {
      register(from, hello.from());
    } else if (message instanceof DataHello hello && hello.to() == rank) {
      from.detach(fd -> dataSockets.put(hello.from(), hello.number(), fd));
    } else if (message instanceof Failure failed) {
      listener.onFailure(failed.text());
    } else if (peer != null && message instanceof Parcel parcel) {
      listener.onMessage(peer, parcel.lane(), parcel.bytes());
    } else {
      if (peer != null && message instanceof Goodbye) {
        saidGoodbye.add(peer);
      }
      from.close();
    }
  }

  private Connection register(Connection connection, int peer) {
    peerOf.put(connection, peer);
    Failure known = failure.get();
    if (known != null) {
      connection.send(known);
    }
    if (closed) {
      connection.send(new Goodbye());
    }
    if (connection.whenEnded().isDone()) {
      onEnd(connection);
    }
    return routes.computeIfAbsent(peer, key -> connection);
  }

  @Override
  public void onEnd(Connection connection) {
    Integer peer = peerOf.remove(connection);
    if (peer != null && !closed && !saidGoodbye.contains(peer)) {
      listener.onFailure(
          "rank %s has died, or exited without closing its communicator: rank %s lost its connection"
              .formatted(peer, rank));
    }
  }

  @Override
  public boolean hasLeft(int peer) {
    return saidGoodbye.contains(peer) && !peerOf.containsValue(peer);
  }

  @Override
  public synchronized void spread(String text) {
    Failure first = new Failure(text);
    if (failure.compareAndSet(null, first)) {
      peerOf.keySet().forEach(connection -> connection.send(first));
    }
  }

  @Override
  public void close() {
    closed = true;
    sockets.close();
    dataSockets.close();
    List<Connection> connections = List.copyOf(peerOf.keySet());
    connections.forEach(connection -> connection.send(new Goodbye()));
    CompletableFuture.allOf(
            connections.stream().map(Connection::whenEnded).toArray(CompletableFuture<?>[]::new))
        .completeOnTimeout(null, GOODBYE_MILLIS, TimeUnit.MILLISECONDS)
        .join();
    connections.forEach(Connection::close);
  }
}

package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.DataSocket;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.Roll;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.presets.Posix;
import io.jccl.transports.bootstrap.Message.DataHello;
import io.jccl.transports.bootstrap.Message.Failure;
import io.jccl.transports.bootstrap.Message.Goodbye;
import io.jccl.transports.bootstrap.Message.Gossip;
import io.jccl.transports.bootstrap.Message.Hello;
import io.jccl.transports.bootstrap.Message.Parcel;
import io.jccl.transports.bootstrap.Message.Seat;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A rank's listener and its control connections, which open as peers are needed. */
final class Switchboard implements ControlPlane, Connection.Handler {
  /** How long closing waits for the peers to read the goodbye and hang up. */
  private static final long GOODBYE_MILLIS = 1_000;

  /** Rolls that change within this time go out once. */
  private static final long GOSSIP_MILLIS = 1;

  private final int rank;
  private final Duration silence;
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

  private final Map<Roll.Key, Roll> unsentRolls = new HashMap<>();
  private final Map<Connection, Heartbeat> heartbeats = new HashMap<>();
  private final Set<Integer> saidGoodbye = ConcurrentHashMap.newKeySet();
  private final AtomicReference<@Nullable Failure> failure = new AtomicReference<>();
  private final CompletableFuture<Void> joined = new CompletableFuture<>();
  private volatile List<Seat> seats = List.of();
  private volatile boolean closed;
  private volatile @Nullable Roll failureRoll;

  Switchboard(
      int rank,
      Secret secret,
      Settings settings,
      Bootstrap.Listener listener,
      Supplier<Deadline> deadlines) {
    this.rank = rank;
    this.silence = settings.get(SettingsTable.HEARTBEAT_TIMEOUT);
    this.secret = secret;
    this.listener = listener;
    this.deadlines = deadlines;
    this.sockets = Network.listen(settings, secret, this);
    AcceptFailures.watch(sockets, "rank " + rank, listener::onFailure);
    this.endpoint = sockets.endpoint();
    listener.onEvent("listening on " + endpoint);
  }

  Endpoint endpoint() {
    return endpoint;
  }

  void seat(List<Seat> table) {
    seats = List.copyOf(table);
  }

  /** From now on, a peer that does not answer a dial is lost like any other silent one. */
  void markJoined() {
    joined.complete(null);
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
    AtomicBoolean over = new AtomicBoolean(!joined.isDone());
    new Heartbeat(
            silence,
            () -> over.get() ? Heartbeat.OVER : Long.MAX_VALUE,
            () -> lose(peer, Faults.unreachable(rank, peer, target, silence)))
        .start();
    try {
      Connection connection =
          Network.dial(target, asWanted ? source : null, secret, this, deadlines.get());
      listener.onEvent("connected to rank " + peer + ", " + connection);
      return connection;
    } finally {
      over.set(true);
    }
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
  public DataSocket openSocket(int peer, int number, int nic, int peerNic) throws IOException {
    if (rank > peer) {
      List<InetSocketAddress> own = endpoint.addresses();
      dial(peer, peerNic, own.size() == 1 ? null : own.get(nic).getAddress())
          .sendAndDetach(
              new DataHello(rank, peer, number), socket -> dataSockets.put(peer, number, socket));
    }
    DataSocket socket = dataSockets.take(peer, number, deadlines.get());
    watchDataSocket(socket.fd(), peer);
    return socket;
  }

  /** It may take another path than the control connection. Only the kernel sees that path cut. */
  private void watchDataSocket(int fd, int peer) {
    long cookie = Posix.socketCookie(fd);
    LongSupplier probe =
        () -> {
          long millis = closed ? -1 : Posix.unacknowledgedMillis(fd, cookie);
          return millis < 0 ? Heartbeat.OVER : TimeUnit.MILLISECONDS.toNanos(millis);
        };
    new Heartbeat(silence, probe, () -> lose(peer, Faults.cut(rank, peer, silence))).start();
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
      from.detach(socket -> dataSockets.put(hello.from(), hello.number(), socket));
    } else if (message instanceof Failure failed) {
      listener.onFailure(failed.fault());
    } else if (message instanceof Gossip gossip) {
      listener.onRoll(gossip.roll());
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
    heartbeats.put(
        connection,
        connection.watch(silence, () -> lose(peer, Faults.silent(rank, peer, silence))));
    Failure known = failure.get();
    if (known != null) {
      connection.send(known);
    }
    Roll answers = failureRoll;
    if (answers != null) {
      connection.send(new Gossip(answers));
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
    if (peer == null) {
      return;
    }
    // Of all connections, since one that was still opening has no memory of the pause.
    long pause = heartbeats.values().stream().mapToLong(Heartbeat::ownPauseNanos).max().orElse(0);
    heartbeats.remove(connection);
    lose(peer, pause > 0 ? Faults.stoodStill(rank, pause) : Faults.died(rank, peer));
    // Only now, since its last answers may come over another connection than its first goodbye.
    if (hasLeft(peer)) {
      listener.onGone(peer);
    }
  }

  /** In joining the meeting point alone tells of a loss, for it blames whoever leaves it first. */
  @SuppressWarnings("FutureReturnValueIgnored") // The listener throws nothing.
  private void lose(int peer, Fault fault) {
    joined.thenRun(
        () -> {
          if (!closed && !saidGoodbye.contains(peer)) {
            listener.onFailure(fault);
            listener.onGone(peer);
          }
        });
  }

  @Override
  public boolean hasLeft(int peer) {
    return saidGoodbye.contains(peer) && !peerOf.containsValue(peer);
  }

  @Override
  public synchronized void spread(Fault fault) {
    Failure first = new Failure(fault);
    if (failure.compareAndSet(null, first)) {
      peerOf.keySet().forEach(connection -> connection.send(first));
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Sending throws nothing.
  public synchronized void gossip(Roll roll) {
    if (unsentRolls.isEmpty()) {
      Network.THREAD.schedule(this::sendRolls, GOSSIP_MILLIS, TimeUnit.MILLISECONDS);
    }
    unsentRolls.put(roll.key(), roll);
    if (roll.topic() == Roll.Topic.FAILURE) {
      failureRoll = roll;
    }
  }

  private synchronized void sendRolls() {
    for (Roll roll : unsentRolls.values()) {
      byte[] encoded = MessageCodec.encode(new Gossip(roll));
      routes.values().forEach(connection -> connection.send(encoded));
    }
    unsentRolls.clear();
  }

  @Override
  public void close() {
    sendRolls();
    closed = true;
    sockets.close();
    dataSockets.close();
    List<Connection> connections = List.copyOf(peerOf.keySet());
    connections.forEach(connection -> connection.send(new Goodbye()));
    CompletableFuture.allOf(
            connections.stream().map(Connection::whenEnded).toArray(CompletableFuture<?>[]::new))
        .completeOnTimeout(null, GOODBYE_MILLIS, TimeUnit.MILLISECONDS)
        .join();
    peerOf.keySet().forEach(Connection::close);
    sockets.hangUpAfter(Duration.ZERO);
  }
}

package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.bootstrap.RankStatuses;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.presets.Posix;
import io.jccl.spi.DataSocket;
import io.jccl.spi.Deadline;
import io.jccl.transports.bootstrap.ControlMessage.DataHello;
import io.jccl.transports.bootstrap.ControlMessage.Failure;
import io.jccl.transports.bootstrap.ControlMessage.Goodbye;
import io.jccl.transports.bootstrap.ControlMessage.Gossip;
import io.jccl.transports.bootstrap.ControlMessage.Hello;
import io.jccl.transports.bootstrap.ControlMessage.LinkMessage;
import io.jccl.transports.bootstrap.ControlMessage.RankAddress;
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

/**
 * A rank's server sockets and its control connections, which open as peers are needed. They carry
 * failures, heartbeats, status gossip and the messages that open links, and no data of a call.
 */
final class NettyControlPlane implements ControlPlane, ControlConnection.Handler {
  /** How long closing waits for the peers to read the {@link Goodbye} and disconnect. */
  private static final long GOODBYE_MILLIS = 1_000;

  /** Statuses that change several times within this delay are sent only once. */
  private static final long GOSSIP_MILLIS = 1;

  /** The control planes of this process, by communicator and endpoint. */
  private static final Map<String, NettyControlPlane> OPEN = new ConcurrentHashMap<>();

  private final int rank;
  private final boolean connectsInProcess;
  private final Duration heartbeatTimeout;
  private final Secret secret;
  private final Bootstrap.Listener listener;
  private final Supplier<Deadline> deadlines;
  private final ControlNetwork.ServerSockets sockets;
  private final Endpoint endpoint;
  private final PendingDataSockets dataSockets = new PendingDataSockets();

  /**
   * This gives the rank at the other end of each connection. A pair of ranks has two connections if
   * both dialled at once.
   */
  private final Map<PeerConnection, Integer> peerOf = new ConcurrentHashMap<>();

  /**
   * The one connection that this rank sends on, per peer, so that its messages keep their order.
   */
  private final Map<Integer, PeerConnection> sendConnections = new ConcurrentHashMap<>();

  private final Map<RankStatuses.Key, RankStatuses> unsentStatuses = new HashMap<>();
  private final Map<PeerConnection, Heartbeat> heartbeats = new HashMap<>();
  private final Set<Integer> saidGoodbye = ConcurrentHashMap.newKeySet();
  private final AtomicReference<@Nullable Failure> failure = new AtomicReference<>();
  private final CompletableFuture<Void> joined = new CompletableFuture<>();
  private volatile List<RankAddress> rankAddresses = List.of();
  private volatile boolean closed;

  /**
   * The ranks' statuses for the failure report are kept here, so that they can be sent to a peer
   * that connects after the communicator has failed.
   */
  private volatile @Nullable RankStatuses failureStatuses;

  NettyControlPlane(
      int rank,
      Secret secret,
      Settings settings,
      Bootstrap.Listener listener,
      Supplier<Deadline> deadlines) {
    this.rank = rank;
    this.heartbeatTimeout = settings.get(SettingsTable.HEARTBEAT_TIMEOUT);
    this.connectsInProcess = !settings.get(SettingsTable.P2P_DISABLE);
    this.secret = secret;
    this.listener = listener;
    this.deadlines = deadlines;
    this.sockets = ControlNetwork.listen(settings, secret, this);
    AcceptFailureHandler.watch(sockets, "rank " + rank, listener::onFailure);
    this.endpoint = sockets.endpoint();
    listener.onEvent("listening on " + endpoint);
  }

  Endpoint endpoint() {
    return endpoint;
  }

  void setRankAddresses(List<RankAddress> table) {
    rankAddresses = List.copyOf(table);
    OPEN.put(keyOf(endpoint.toString()), this);
  }

  /**
   * Ends joining. From here on, a peer that does not answer a dial counts as lost, like any other
   * silent one.
   */
  void markJoined() {
    joined.complete(null);
  }

  @Override
  public String communicatorId() {
    return secret.fingerprint();
  }

  @Override
  public List<Member> members() {
    return rankAddresses.stream().map(RankAddress::member).toList();
  }

  /** Returns the connection to send on. */
  PeerConnection connectTo(int peer) throws IOException {
    PeerConnection known = sendConnections.get(peer);
    if (known != null) {
      return known;
    }
    NettyControlPlane neighbour = inThisProcess(peer);
    PeerConnection connection =
        neighbour == null ? dial(peer, 0, null) : new InProcessConnection(this, neighbour);
    // The network thread sends the greeting, so that no answer can arrive before the connection is
    // registered to its peer.
    return deadlines
        .get()
        .await(
            ControlNetwork.THREAD.submit(
                () -> {
                  connection.send(new Hello(rank, peer));
                  return register(connection, peer);
                }));
  }

  /**
   * Returns the peer's control plane if it is in this process and the pair may skip the network, as
   * its links will. Joining never skips it, so that a rank whose address does not work is found at
   * once.
   */
  private @Nullable NettyControlPlane inThisProcess(int peer) {
    Member own = rankAddresses.get(rank).member();
    RankAddress other = rankAddresses.get(peer);
    boolean together =
        own.process().equals(other.member().process()) && own.host().equals(other.member().host());
    return together && connectsInProcess && joined.isDone()
        ? OPEN.get(keyOf(other.endpoint()))
        : null;
  }

  private String keyOf(String address) {
    return communicatorId() + " " + address;
  }

  /**
   * Dials a peer. Once joining has ended, a peer that does not answer within the heartbeat timeout
   * is reported as lost.
   */
  private ControlConnection dial(int peer, int peerNic, @Nullable InetAddress source)
      throws IOException {
    Endpoint wanted = Endpoint.parse(rankAddresses.get(peer).endpoint()).startingAt(peerNic);
    Endpoint target = wanted.withoutAddressesOf(endpoint);
    boolean keptFirstAddress = target.addresses().get(0).equals(wanted.addresses().get(0));
    AtomicBoolean isUnwatched = new AtomicBoolean(!joined.isDone());
    new Heartbeat(
            heartbeatTimeout,
            () -> isUnwatched.get() ? Heartbeat.STOP : Long.MAX_VALUE,
            () -> reportLost(peer, PeerFaults.unreachable(rank, peer, target, heartbeatTimeout)))
        .start();
    try {
      ControlConnection connection =
          ControlNetwork.dial(
              target, keptFirstAddress ? source : null, secret, this, deadlines.get());
      listener.onEvent("connected to rank " + peer + ", " + connection);
      return connection;
    } finally {
      isUnwatched.set(true);
    }
  }

  @Override
  public List<String> interfaces() {
    return sockets.interfaces();
  }

  @Override
  public void send(int peer, int linkId, byte[] bytes) throws IOException {
    connectTo(peer).send(new LinkMessage(linkId, bytes));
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

  /**
   * Reports the peer as lost if TCP data on this socket stays unacknowledged for the heartbeat
   * timeout. A data socket may take another network path than the control connection, whose
   * heartbeat would not notice that this path is cut.
   */
  private void watchDataSocket(int fd, int peer) {
    long cookie = Posix.socketCookie(fd);
    LongSupplier probe =
        () -> {
          long millis = closed ? -1 : Posix.unacknowledgedMillis(fd, cookie);
          return millis < 0 ? Heartbeat.STOP : TimeUnit.MILLISECONDS.toNanos(millis);
        };
    new Heartbeat(
            heartbeatTimeout,
            probe,
            () -> reportLost(peer, PeerFaults.cut(rank, peer, heartbeatTimeout)))
        .start();
  }

  @Override
  public Bootstrap.Rendezvous openChildRendezvous(String label, Settings settings) {
    return new RendezvousServer(settings, secret.derive(label));
  }

  @Override
  public String childId(String label, String address) {
    return new RendezvousId(secret.derive(label), Endpoint.parse(address)).encode();
  }

  @Override
  public void onMessage(ControlConnection from, ControlMessage message) {
    if (message instanceof DataHello hello && hello.to() == rank) {
      from.detach(socket -> dataSockets.put(hello.from(), hello.number(), socket));
    } else {
      receive(from, message);
    }
  }

  void receive(PeerConnection from, ControlMessage message) {
    Integer peer = peerOf.get(from);
    if (message instanceof Hello hello && hello.to() == rank) {
      register(from, hello.from());
    } else if (message instanceof Failure failed) {
      listener.onFailure(failed.fault());
    } else if (message instanceof Gossip gossip) {
      listener.onStatuses(gossip.statuses());
    } else if (peer != null && message instanceof LinkMessage linkMessage) {
      listener.onMessage(peer, linkMessage.linkId(), linkMessage.bytes());
    } else {
      if (peer != null && message instanceof Goodbye) {
        saidGoodbye.add(peer);
      }
      from.close();
    }
  }

  private PeerConnection register(PeerConnection connection, int peer) {
    peerOf.put(connection, peer);
    heartbeats.put(
        connection,
        connection.watch(
            heartbeatTimeout,
            () -> reportLost(peer, PeerFaults.silent(rank, peer, heartbeatTimeout))));
    Failure known = failure.get();
    if (known != null) {
      connection.send(known);
    }
    RankStatuses statuses = failureStatuses;
    if (statuses != null) {
      connection.send(new Gossip(statuses));
    }
    if (closed) {
      connection.send(new Goodbye());
    }
    if (connection.whenEnded().isDone()) {
      forget(connection);
    }
    return sendConnections.computeIfAbsent(peer, key -> connection);
  }

  @Override
  public void onEnd(ControlConnection connection) {
    forget(connection);
  }

  void forget(PeerConnection connection) {
    Integer peer = peerOf.remove(connection);
    if (peer == null) {
      return;
    }
    // The peer may have closed the connection because this process was paused. The heartbeats of
    // all connections are checked for such a pause, since a connection that was still opening
    // during the pause had no heartbeat to measure it.
    long pause = heartbeats.values().stream().mapToLong(Heartbeat::ownPauseNanos).max().orElse(0);
    heartbeats.remove(connection);
    reportLost(peer, pause > 0 ? PeerFaults.wasPaused(rank, pause) : PeerFaults.died(rank, peer));
    // A peer is gone only when its last connection ends, since its last statuses may come over
    // another connection than its first goodbye.
    if (hasLeft(peer)) {
      listener.onGone(peer);
    }
  }

  /**
   * Reports a lost peer, but not before joining has ended. Until then only the rendezvous reports
   * losses, since it knows which rank left first.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The listener throws nothing.
  private void reportLost(int peer, Fault fault) {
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
  public synchronized void gossip(RankStatuses statuses) {
    if (unsentStatuses.isEmpty()) {
      ControlNetwork.THREAD.schedule(this::sendStatuses, GOSSIP_MILLIS, TimeUnit.MILLISECONDS);
    }
    unsentStatuses.put(statuses.key(), statuses);
    if (statuses.topic() == RankStatuses.Topic.FAILURE) {
      failureStatuses = statuses;
    }
  }

  private synchronized void sendStatuses() {
    for (RankStatuses statuses : unsentStatuses.values()) {
      Gossip gossip = new Gossip(statuses);
      byte[] encoded = MessageCodec.encode(gossip);
      sendConnections.values().forEach(connection -> connection.send(gossip, encoded));
    }
    unsentStatuses.clear();
  }

  @Override
  public void close() {
    sendStatuses();
    closed = true;
    OPEN.remove(keyOf(endpoint.toString()), this);
    sockets.close();
    dataSockets.close();
    List<PeerConnection> connections = List.copyOf(peerOf.keySet());
    connections.forEach(connection -> connection.send(new Goodbye()));
    CompletableFuture.allOf(
            connections.stream()
                .map(PeerConnection::whenEnded)
                .toArray(CompletableFuture<?>[]::new))
        .completeOnTimeout(null, GOODBYE_MILLIS, TimeUnit.MILLISECONDS)
        .join();
    peerOf.keySet().forEach(PeerConnection::close);
    sockets.hangUpAfter(Duration.ZERO);
  }
}

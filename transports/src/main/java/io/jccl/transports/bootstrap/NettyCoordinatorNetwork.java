package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.CoordinatorMessage;
import io.jccl.internal.bootstrap.CoordinatorMessage.Dismissed;
import io.jccl.internal.bootstrap.CoordinatorNetwork;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Deadline;
import io.jccl.transports.bootstrap.ControlMessage.Coordination;
import io.jccl.transports.bootstrap.ControlMessage.Failure;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;

/** Carries the messages between a coordinator and its ranks over control connections. */
final class NettyCoordinatorNetwork implements CoordinatorNetwork {

  @Override
  public Server listen(Settings settings, Receiver receiver) {
    Secret secret = Secret.random(settings.get(SettingsTable.TLS));
    var relay = new Relay(settings, receiver);
    ControlNetwork.ServerSockets sockets = ControlNetwork.listen(settings, secret, relay);
    String id = new RendezvousId(secret, sockets.endpoint()).encode();
    return new Server() {
      @Override
      public String id() {
        return id;
      }

      @Override
      public Bootstrap.Rendezvous openRendezvous(int generation) {
        return new RendezvousServer(settings, secretOf(secret, generation));
      }

      @Override
      public void close() {
        sockets.close();
        sockets.hangUpAfter(settings.get(SettingsTable.CONNECT_TIMEOUT));
      }
    };
  }

  @Override
  public Connection connect(String id, Settings settings, Receiver receiver, Runnable checkAlive) {
    RendezvousId coordinator = RendezvousId.decode(id);
    var relay = new Relay(settings, receiver);
    var deadline = new Deadline(settings.get(SettingsTable.CONNECT_TIMEOUT), checkAlive);
    try {
      ControlConnection connection =
          ControlNetwork.dial(
              coordinator.rendezvous(), null, coordinator.secret(), relay, deadline);
      ControlNetwork.THREAD.execute(() -> relay.watch(connection));
      return new Wrapped(connection);
    } catch (IOException e) {
      throw new JcclException("cannot reach the job's coordinator: " + e.getMessage(), e);
    }
  }

  @Override
  public String generationId(String coordinatorId, int generation, String address) {
    Secret secret = secretOf(RendezvousId.decode(coordinatorId).secret(), generation);
    return new RendezvousId(secret, Endpoint.parse(address)).encode();
  }

  private static Secret secretOf(Secret ofJob, int generation) {
    return ofJob.derive("generation " + generation);
  }

  /**
   * This is a record so that two instances for one control connection are equal, since the receiver
   * gets a new one with each event.
   */
  private record Wrapped(ControlConnection connection) implements Connection {
    @Override
    public void send(CoordinatorMessage message) {
      connection.send(new Coordination(message));
    }

    @Override
    public void close() {
      connection.close();
    }
  }

  /** Passes messages and ends on to the receiver. Its state belongs to the network thread. */
  private static final class Relay implements ControlConnection.Handler {
    private final Duration heartbeatTimeout;
    private final Receiver receiver;
    private final Set<ControlConnection> watched = new HashSet<>();

    Relay(Settings settings, Receiver receiver) {
      heartbeatTimeout = settings.get(SettingsTable.HEARTBEAT_TIMEOUT);
      this.receiver = receiver;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback is all that is wanted.
    void watch(ControlConnection connection) {
      if (watched.add(connection)) {
        String silent = PeerFaults.silentFor(heartbeatTimeout).strip();
        connection.watch(heartbeatTimeout, () -> receiver.onEnd(new Wrapped(connection), silent));
        connection
            .whenEnded()
            .thenRun(
                () -> {
                  watched.remove(connection);
                  receiver.onEnd(new Wrapped(connection), "has died or left");
                });
      }
    }

    @Override
    public void onMessage(ControlConnection from, ControlMessage message) {
      watch(from);
      if (message instanceof Coordination coordination) {
        receiver.onMessage(new Wrapped(from), coordination.message());
      } else if (message instanceof Failure failure) {
        receiver.onMessage(new Wrapped(from), new Dismissed(failure.fault()));
      } else {
        from.send(
            new Failure(
                Fault.of(
                    Reason.OTHER,
                    "the id is that of a Coordinator, which only ElasticRank.run takes")));
      }
    }

    /** {@link #watch} reports the end, also of a connection that ended before it was watched. */
    @Override
    public void onEnd(ControlConnection connection) {}
  }
}

package io.jccl.transports.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.Terms;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.transports.bootstrap.ControlMessage.AddressTable;
import io.jccl.transports.bootstrap.ControlMessage.Failure;
import io.jccl.transports.bootstrap.ControlMessage.Join;
import io.jccl.transports.bootstrap.ControlMessage.Ready;
import io.jccl.transports.bootstrap.ControlMessage.Stall;
import io.jccl.transports.bootstrap.ControlMessage.TimedOut;
import io.jccl.transports.bootstrap.ControlMessage.Unreachable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The server at which the ranks of a new communicator find each other. It collects every rank's
 * address, checks that the ranks agree, and sends all addresses to each rank. Its state belongs to
 * the {@linkplain ControlNetwork#THREAD network thread}.
 */
final class RendezvousServer implements Bootstrap.Rendezvous, ControlConnection.Handler {

  private final ControlNetwork.ServerSockets sockets;
  private final String id;
  private final Duration connectTimeout;
  private final Map<ControlConnection, Join> joinByConnection = new HashMap<>();
  private final TreeMap<Integer, Join> byRank = new TreeMap<>();
  private final BitSet ready = new BitSet();
  private boolean allJoined;
  private boolean stallReported;

  /**
   * The failure is kept for ranks that come late, which would otherwise find only a closed port.
   */
  private @Nullable Failure failure;

  RendezvousServer(Settings settings, Secret secret) {
    sockets = ControlNetwork.listen(settings, secret, this);
    AcceptFailureHandler.watch(sockets, "the rendezvous", this::onAcceptFailure);
    connectTimeout = settings.get(SettingsTable.CONNECT_TIMEOUT);
    id = new RendezvousId(secret, sockets.endpoint()).encode();
  }

  @Override
  public String id() {
    return id;
  }

  @Override
  public String address() {
    return sockets.endpoint().toString();
  }

  @Override
  public void onMessage(ControlConnection from, ControlMessage message) {
    Join sender = joinByConnection.get(from);
    if (failure != null) {
      from.send(failure);
    } else if (message instanceof Join join) {
      admit(from, join);
    } else if (message instanceof ControlMessage.Coordination) {
      from.send(
          new Failure(
              Fault.of(
                  Reason.OTHER,
                  "the id is that of a UniqueId, which only Communicator.join takes")));
    } else if (sender != null && message instanceof Ready) {
      ready.set(sender.rank());
      if (ready.cardinality() == sender.size()) {
        allJoined = true;
        sendToAll(new Ready());
        sockets.close();
      }
    } else if (sender != null && message instanceof Unreachable other) {
      String text = "rank %s cannot reach rank %s: %s";
      fail(
          Fault.of(
              Reason.OTHER,
              other.peer(),
              text.formatted(sender.rank(), other.peer(), other.why())));
    } else if (sender != null && message instanceof Failure leaving) {
      fail(leaving.fault());
    } else if (sender != null && message instanceof TimedOut timedOut) {
      String text = "rank %s gave up on %s: %s";
      fail(
          Fault.of(Reason.TIMEOUT, text.formatted(sender.rank(), missing(sender), timedOut.why())));
    } else if (sender != null && message instanceof Stall stall && !allJoined && !stallReported) {
      stallReported = true;
      String text = "joining is stalled: rank %s has waited %s for %s";
      from.send(new Stall(text.formatted(sender.rank(), stall.text(), missing(sender))));
    }
  }

  private void admit(ControlConnection from, Join join) {
    joinByConnection.put(from, join);
    Duration heartbeatTimeout = Duration.ofMillis(join.heartbeatMillis());
    String silent =
        "rank " + join.rank() + ", while joining," + PeerFaults.silentFor(heartbeatTimeout);
    from.watch(heartbeatTimeout, () -> fail(Fault.of(Reason.LOST, join.rank(), silent)));
    String conflict = byRank.isEmpty() ? null : conflict(byRank.firstEntry().getValue(), join);
    if (conflict != null) {
      fail(conflict);
      return;
    }
    byRank.put(join.rank(), join);
    if (byRank.size() == join.size()) {
      sendToAll(
          new AddressTable(
              new ArrayList<>(byRank.values().stream().map(Join::rankAddress).toList())));
    }
  }

  private @Nullable String conflict(Join earlier, Join later) {
    if (byRank.containsKey(later.rank())) {
      return "two processes or threads joined as rank " + later.rank();
    }
    String form = "the ranks disagree on %s: rank %s has %s, but rank %s has %s";
    if (earlier.size() != later.size()) {
      return form.formatted("the size", earlier.rank(), earlier.size(), later.rank(), later.size());
    }
    Map<String, String> agreed = earlier.terms();
    Map<String, String> offered = later.terms();
    return Terms.firstDifference(agreed, offered)
        .map(
            term ->
                form.formatted(
                    term, earlier.rank(), agreed.get(term), later.rank(), offered.get(term)))
        .orElse(null);
  }

  private String missing(Join asker) {
    BitSet came = new BitSet();
    byRank.keySet().forEach(came::set);
    boolean allCame = came.cardinality() == asker.size();
    return RankList.of(RankList.others(allCame ? ready : came, asker.size()))
        + (allCame ? ", which did not reach the next rank" : ", which did not join");
  }

  @Override
  public void onEnd(ControlConnection connection) {
    Join sender = joinByConnection.remove(connection);
    if (sender != null) {
      String text = "rank " + sender.rank() + " went away while the ranks were joining";
      fail(Fault.of(Reason.LOST, sender.rank(), text));
    }
  }

  /**
   * A connected rank hears of the failure and hangs up, which frees a descriptor for the next one.
   * With none connected, the ranks would wait unaccepted until their timeout. So the rendezvous
   * then refuses them, and logs the cause, since it cannot send it.
   */
  private void onAcceptFailure(Fault fault) {
    fail(fault);
    if (sockets.accepted().isEmpty()) {
      LoggerFactory.getLogger("io.jccl").warn(fault.text());
      sockets.close();
    }
  }

  private void fail(String text) {
    fail(Fault.of(Reason.OTHER, text));
  }

  private void fail(Fault fault) {
    if (!allJoined && failure == null) {
      failure = new Failure(fault);
      sendToAll(failure);
    }
  }

  /**
   * Sends a message to every rank that has joined. The connections stay open, since each rank
   * closes its own once it has read whether joining succeeded.
   */
  private void sendToAll(ControlMessage message) {
    byte[] encoded = MessageCodec.encode(message);
    List.copyOf(joinByConnection.keySet()).forEach(sender -> sender.send(message, encoded));
  }

  @Override
  public void close() {
    ControlNetwork.THREAD.execute(
        () -> fail("the unique id was closed before all ranks had joined"));
    sockets.close();
    sockets.hangUpAfter(connectTimeout);
  }
}

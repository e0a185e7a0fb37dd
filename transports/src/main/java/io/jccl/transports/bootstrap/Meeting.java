package io.jccl.transports.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.RankList;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.transports.bootstrap.Message.Failure;
import io.jccl.transports.bootstrap.Message.GiveUp;
import io.jccl.transports.bootstrap.Message.Join;
import io.jccl.transports.bootstrap.Message.Ready;
import io.jccl.transports.bootstrap.Message.Stall;
import io.jccl.transports.bootstrap.Message.Table;
import io.jccl.transports.bootstrap.Message.Unreachable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The meeting point: it collects every rank's address, checks that the ranks agree, and hands the
 * table round. Its state belongs to the network thread.
 */
final class Meeting implements Bootstrap.MeetingPoint, Connection.Handler {

  private final Network.Listener listener;
  private final String id;
  private final Duration connectTimeout;
  private final Map<Connection, Join> guests = new HashMap<>();
  private final TreeMap<Integer, Join> byRank = new TreeMap<>();
  private final BitSet ready = new BitSet();
  private boolean met;
  private boolean stallReported;

  /** Kept for ranks that come late, who would otherwise find only a closed port. */
  private @Nullable Failure failure;

  Meeting(Settings settings, Secret secret) {
    listener = Network.listen(settings, secret, this);
    AcceptFailures.watch(listener, "the meeting point", this::fail);
    connectTimeout = settings.get(SettingsTable.CONNECT_TIMEOUT);
    id = new Ticket(secret, listener.endpoint()).encode();
  }

  @Override
  public String id() {
    return id;
  }

  @Override
  public String address() {
    return listener.endpoint().toString();
  }

  @Override
  public void onMessage(Connection from, Message message) {
    Join guest = guests.get(from);
    if (failure != null) {
      from.send(failure);
    } else if (message instanceof Join join) {
      admit(from, join);
    } else if (guest != null && message instanceof Ready) {
      ready.set(guest.rank());
      if (ready.cardinality() == guest.size()) {
        met = true;
        sendToAll(new Ready());
        listener.close();
      }
    } else if (guest != null && message instanceof Unreachable other) {
      fail("rank %s cannot reach rank %s: %s".formatted(guest.rank(), other.peer(), other.why()));
    } else if (guest != null && message instanceof Failure leaving) {
      fail(leaving.fault());
    } else if (guest != null && message instanceof GiveUp giveUp) {
      String text = "rank %s gave up on %s: %s";
      fail(Fault.of(Reason.TIMEOUT, text.formatted(guest.rank(), missing(guest), giveUp.why())));
    } else if (guest != null && message instanceof Stall stall && !met && !stallReported) {
      stallReported = true;
      String text = "joining is stalled: rank %s has waited %s for %s";
      from.send(new Stall(text.formatted(guest.rank(), stall.text(), missing(guest))));
    }
  }

  private void admit(Connection from, Join join) {
    guests.put(from, join);
    Duration silence = Duration.ofMillis(join.heartbeatMillis());
    String silent = "rank " + join.rank() + ", while joining," + Faults.silentFor(silence);
    from.watch(silence, () -> fail(Fault.of(Reason.LOST, join.rank(), silent)));
    String conflict = byRank.isEmpty() ? null : conflict(byRank.firstEntry().getValue(), join);
    if (conflict != null) {
      fail(conflict);
      return;
    }
    byRank.put(join.rank(), join);
    if (byRank.size() == join.size()) {
      sendToAll(new Table(new ArrayList<>(byRank.values().stream().map(Join::seat).toList())));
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
    for (String term : new TreeSet<>(earlier.terms().keySet()).descendingSet()) {
      String first = earlier.terms().get(term);
      String second = later.terms().get(term);
      if (!Objects.equals(first, second)) {
        return form.formatted(term, earlier.rank(), first, later.rank(), second);
      }
    }
    return null;
  }

  private String missing(Join asker) {
    BitSet came = new BitSet();
    byRank.keySet().forEach(came::set);
    boolean allCame = came.cardinality() == asker.size();
    return RankList.of(RankList.others(allCame ? ready : came, asker.size()))
        + (allCame ? ", which did not reach the next rank" : ", which did not join");
  }

  @Override
  public void onEnd(Connection connection) {
    Join guest = guests.remove(connection);
    if (guest != null) {
      String text = "rank " + guest.rank() + " went away while the ranks were joining";
      fail(Fault.of(Reason.LOST, guest.rank(), text));
    }
  }

  private void fail(String text) {
    fail(Fault.of(Reason.OTHER, text));
  }

  private void fail(Fault fault) {
    if (!met && failure == null) {
      failure = new Failure(fault);
      sendToAll(failure);
    }
  }

  /** Each rank hangs up itself, once it has read the outcome. */
  private void sendToAll(Message message) {
    byte[] encoded = MessageCodec.encode(message);
    List.copyOf(guests.keySet()).forEach(guest -> guest.send(encoded));
  }

  @Override
  public void close() {
    Network.THREAD.execute(() -> fail("the unique id was closed before all ranks had joined"));
    listener.close();
    listener.hangUpAfter(connectTimeout);
  }
}

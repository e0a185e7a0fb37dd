package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.settings.Settings;
import io.jccl.transports.bootstrap.Message.Failure;
import io.jccl.transports.bootstrap.Message.GiveUp;
import io.jccl.transports.bootstrap.Message.Join;
import io.jccl.transports.bootstrap.Message.Ready;
import io.jccl.transports.bootstrap.Message.Table;
import io.jccl.transports.bootstrap.Message.Unreachable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The meeting point: it collects every rank's address, checks that the ranks agree, and hands the
 * table round. Its state belongs to the network thread.
 */
final class Meeting implements Bootstrap.MeetingPoint, Connection.Handler {
  private static final int MOST_RANKS_NAMED = 20;

  private final Network.Listener listener;
  private final String id;
  private final Map<Connection, Join> guests = new HashMap<>();
  private final TreeMap<Integer, Join> byRank = new TreeMap<>();
  private final Set<Integer> ready = new HashSet<>();
  private boolean met;

  /** Kept for ranks that come late, who would otherwise find only a closed port. */
  private @Nullable Failure failure;

  Meeting(Settings settings, Secret secret) {
    listener = Network.listen(settings, secret, this);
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
      ready.add(guest.rank());
      if (ready.size() == guest.size()) {
        met = true;
        sendToAll(new Ready());
        listener.close();
      }
    } else if (guest != null && message instanceof Unreachable other) {
      fail("rank %s cannot reach rank %s: %s".formatted(guest.rank(), other.peer(), other.why()));
    } else if (guest != null && message instanceof GiveUp giveUp) {
      boolean allCame = byRank.size() == guest.size();
      fail(
          "rank %s gave up on %s, which did not %s: %s"
              .formatted(
                  guest.rank(),
                  missing(guest.size(), allCame ? ready::contains : byRank::containsKey),
                  allCame ? "reach the next rank" : "join",
                  giveUp.why()));
    }
  }

  private void admit(Connection from, Join join) {
    guests.put(from, join);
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

  private static String missing(int size, IntPredicate present) {
    List<Integer> ranks = IntStream.range(0, size).filter(present.negate()).boxed().toList();
    String named =
        String.join(", ", ranks.stream().limit(MOST_RANKS_NAMED).map(r -> "rank " + r).toList());
    int others = ranks.size() - MOST_RANKS_NAMED;
    return others > 0 ? named + " and " + others + " more" : named;
  }

  @Override
  public void onEnd(Connection connection) {
    Join guest = guests.remove(connection);
    if (guest != null) {
      fail("rank " + guest.rank() + " went away while the ranks were joining");
    }
  }

  private void fail(String text) {
    if (!met && failure == null) {
      failure = new Failure(text);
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
  }
}

package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.bootstrap.ControlPlane;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.transports.bootstrap.Message.Join;
import io.jccl.transports.bootstrap.Message.Ready;
import io.jccl.transports.bootstrap.Message.Seat;
import io.jccl.transports.bootstrap.Message.Table;
import io.jccl.transports.bootstrap.Message.Unreachable;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.function.Supplier;

/**
 * Joins in two rounds: first the table of addresses, then a connection from each rank to the next.
 * That ring carries the news of a failure to everyone, with no rank that must outlive the others.
 */
public final class NettyBootstrap implements Bootstrap {

  @Override
  public List<String> interfaces(Settings settings) {
    return Interfaces.select(settings).stream().map(Interfaces.Nic::name).toList();
  }

  @Override
  public MeetingPoint open(Settings settings) {
    return Descriptors.namingTheLimit(
        () -> new Meeting(settings, Secret.random(settings.get(SettingsTable.TLS))));
  }

  @Override
  public ControlPlane join(String id, Application self, Settings settings, Listener listener) {
    Ticket ticket = Ticket.decode(id);
    boolean tls = ticket.secret().needsTls();
    if (settings.get(SettingsTable.TLS) != tls) {
      throw new JcclException(
          "rank %s has %s, but the unique id was made with TLS %s; give all processes the same value"
              .formatted(self.rank(), settings.describe(SettingsTable.TLS), tls ? "on" : "off"));
    }
    Duration timeout = settings.get(SettingsTable.CONNECT_TIMEOUT);
    Supplier<Deadline> deadlines = () -> new Deadline(timeout, listener::checkAlive);
    Switchboard switchboard =
        new Switchboard(self.rank(), ticket.secret(), settings, listener, deadlines);

    try (Visit visit = new Visit(ticket, settings, listener, deadlines.get())) {
      Seat seat = new Seat(self.member(), switchboard.endpoint().toString());
      Join join =
          new Join(
              self.rank(),
              self.size(),
              seat,
              new HashMap<>(self.terms()),
              settings.get(SettingsTable.HEARTBEAT_TIMEOUT).toMillis());
      try {
        meet(join, visit, switchboard);
      } catch (JcclException e) {
        Fault fault = Fault.of(e.reason(), e.rank().orElse(Fault.UNKNOWN), "" + e.getMessage());
        visit.leave(fault);
        // Peers whose meeting has ended already hear only their neighbours.
        switchboard.spread(fault);
        throw e;
      }
      switchboard.markJoined();
      return switchboard;
    } catch (IOException e) {
      switchboard.close();
      throw new JcclException(
          "rank %s cannot reach the meeting point (on Spark, that is rank 0): %s"
              .formatted(self.rank(), e.getMessage()),
          e);
    } catch (RuntimeException | Error e) {
      switchboard.close();
      throw e;
    }
  }

  private static void meet(Join join, Visit visit, Switchboard switchboard) throws IOException {
    switchboard.seat(visit.ask(join, Table.class).seats());
    int next = (join.rank() + 1) % join.size();
    if (next != join.rank()) {
      connectOrGiveUp(switchboard, next, visit);
    }
    visit.ask(new Ready(), Ready.class);
  }

  /** The meeting point passes the reason on to all ranks, this one included. */
  private static void connectOrGiveUp(Switchboard switchboard, int next, Visit visit)
      throws IOException {
    try {
      switchboard.connectTo(next);
    } catch (IOException e) {
      String why = String.valueOf(e.getMessage());
      visit.ask(
          new Unreachable(next, Descriptors.explain(e) ? Descriptors.withRemedy(why) : why),
          Ready.class);
    }
  }
}

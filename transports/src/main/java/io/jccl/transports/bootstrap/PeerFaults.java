package io.jccl.transports.bootstrap;

import io.jccl.JcclException.Reason;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Timeouts;
import java.time.Duration;

/** The messages with which a rank reports that it has lost a peer. */
final class PeerFaults {
  private static final String LIMIT = "JCCL_HEARTBEAT_TIMEOUT sets the limit";

  private PeerFaults() {}

  static Fault died(int rank, int peer) {
    String text =
        "rank %s has died, or exited without closing its communicator: rank %s lost its connection";
    return Fault.of(Reason.LOST, peer, text.formatted(peer, rank));
  }

  static Fault silent(int rank, int peer, Duration limit) {
    String text = "rank %s is frozen, or its link to rank %s is cut: no heartbeat for %s s. %s";
    return Fault.of(Reason.LOST, peer, text.formatted(peer, rank, seconds(limit), LIMIT));
  }

  static Fault cut(int rank, int peer, Duration limit) {
    String text = "the link between rank %s and rank %s is cut: no data got through for %s s. %s";
    return Fault.of(Reason.LOST, peer, text.formatted(rank, peer, seconds(limit), LIMIT));
  }

  static Fault unreachable(int rank, int peer, Endpoint tried, Duration limit) {
    String text =
        "rank %s is frozen, or rank %s cannot reach it: no answer from %s for %s s. %s;"
            + " MCCL_SOCKET_IFNAME and JCCL_PORT_RANGE choose the addresses";
    return Fault.of(Reason.LOST, peer, text.formatted(peer, rank, tried, seconds(limit), LIMIT));
  }

  static Fault wasPaused(int rank, long nanos) {
    String text = "rank %s was frozen for %s s, so the others gave it up. %s";
    return Fault.of(Reason.LOST, rank, text.formatted(rank, Timeouts.seconds(nanos), LIMIT));
  }

  /** Returns the rest of a sentence that begins with the name of the silent party. */
  static String silentFor(Duration limit) {
    return " is frozen or cut off: no heartbeat for %s s. %s".formatted(seconds(limit), LIMIT);
  }

  private static String seconds(Duration time) {
    return Timeouts.seconds(time.toNanos());
  }
}

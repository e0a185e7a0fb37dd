package io.jccl.tools.doctor;

import io.jccl.internal.membership.RankTransportContext;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Adapters;
import io.jccl.internal.topology.Machine;
import io.jccl.internal.topology.Port;
import io.jccl.transports.ib.IbTransport;
import io.jccl.transports.ib.RdmaPort;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Lists the ports of the RDMA adapters with their GIDs, and checks that a link could use each. */
final class RdmaChecks {
  private RdmaChecks() {}

  static void run(Settings settings, Findings findings) {
    Adapters adapters = Machine.local().adapters();
    List<Port> usable = adapters.usable(settings);
    boolean forced = settings.get(SettingsTable.NET).equals(Optional.of(Adapters.NETWORK));
    for (Port port : adapters.all()) {
      findings.fact(
          "%s: %s, %s, %s Gbit/s%s"
              .formatted(
                  port,
                  port.linkLayer(),
                  port.state(),
                  port.megabits() / 1e3,
                  usable.contains(port) ? "" : ", not used"));
      new RdmaPort(port.folder()).gids().forEach(gid -> findings.fact("  GID " + gid));
      if (usable.contains(port)) {
        tryOut(port, settings, forced, findings);
      }
    }
    if (usable.isEmpty()) {
      String text = "RDMA is not used: " + adapters.whyNone(settings);
      if (forced) {
        findings.problem(text + ". Unset MCCL_NET to use another network");
      } else {
        findings.fact(text);
      }
    }
  }

  private static void tryOut(Port port, Settings settings, boolean forced, Findings findings) {
    try {
      findings.fact("  " + IbTransport.tryOut(port.folder(), new RankTransportContext(settings)));
    } catch (IOException e) {
      if (forced) {
        findings.problem(String.valueOf(e.getMessage()));
      } else {
        findings.warning(
            String.valueOf(e.getMessage()),
            "mend that, or links will pass the port over for sockets; MCCL_IB_HCA can leave it out");
      }
    }
  }
}

package io.jccl.tools.doctor;

import io.jccl.internal.bootstrap.Bootstrap;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.List;

/**
 * Checks that a rank can listen, and that the host's name resolves to an address that other hosts
 * can use.
 */
final class NetworkChecks {
  private static final String SPARK_FIX =
      "JCCL looks no name up, but Spark does: correct /etc/hosts, or set SPARK_LOCAL_IP";

  private NetworkChecks() {}

  static void run(Settings settings, Findings findings) throws IOException {
    hostName(findings);
    Bootstrap bootstrap = Bootstrap.load();
    List<String> names = bootstrap.interfaces(settings);
    try (Bootstrap.Rendezvous rendezvous = bootstrap.open(settings)) {
      findings.fact(
          "listened on %s at %s".formatted(String.join(",", names), rendezvous.address()));
    }
    if (NetworkInterface.getByName(names.get(0)).isLoopback()) {
      findings.warning(
          "only loopback is used, so no other host can reach a rank here",
          "for jobs over several hosts, bring an interface up and let MCCL_SOCKET_IFNAME allow it");
    }
    findings.fact(
        settings.get(SettingsTable.TLS)
            ? "connections use TLS"
            : "connections are not encrypted, unless Spark's are; JCCL_TLS=1 turns TLS on");
  }

  private static void hostName(Findings findings) {
    String name = HostIdentity.machineName();
    try {
      InetAddress address = InetAddress.getByName(name);
      String text = "the host name %s resolves to %s".formatted(name, address.getHostAddress());
      if (address.isLoopbackAddress()) {
        findings.warning(text + ", which is loopback", SPARK_FIX);
      } else {
        findings.fact(text);
      }
    } catch (UnknownHostException e) {
      findings.warning("the host name %s does not resolve".formatted(name), SPARK_FIX);
    }
  }
}

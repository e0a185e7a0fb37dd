package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.NameFilter;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Picks the addresses to listen on, from the interfaces and never from the host's name. */
final class Interfaces {
  private static final int MOST = 16;

  /** With no setting, the first of these that matches anything wins. */
  private static final List<Predicate<String>> AUTOMATIC =
      List.of(
          name -> name.startsWith("ib"),
          name -> !name.startsWith("docker") && !name.startsWith("lo"),
          name -> name.startsWith("docker"),
          name -> name.startsWith("lo"));

  record Nic(String name, InetAddress address) {}

  private Interfaces() {}

  static List<InetAddress> select(Settings settings) {
    try {
      return select(settings, detect());
    } catch (SocketException e) {
      throw new JcclException("cannot list the network interfaces: " + e.getMessage(), e);
    }
  }

  static List<InetAddress> select(Settings settings, List<Nic> nics) {
    Optional<NameFilter> filter = settings.get(SettingsTable.SOCKET_IFNAME);
    List<Predicate<String>> tests = filter.isPresent() ? List.of(filter.get()::keeps) : AUTOMATIC;
    for (Predicate<String> test : tests) {
      List<InetAddress> addresses =
          nics.stream()
              .filter(nic -> test.test(nic.name()))
              .map(Nic::address)
              .sorted(Comparator.comparing(InetAddress::isLoopbackAddress))
              .limit(MOST)
              .toList();
      if (!addresses.isEmpty()) {
        return addresses;
      }
    }
    throw new BadSettingException(
        "No interface matches MCCL_SOCKET_IFNAME=%s (from %s). Those that are up: %s."
            .formatted(
                Settings.quote(settings.text(SettingsTable.SOCKET_IFNAME)),
                settings.origin(SettingsTable.SOCKET_IFNAME),
                nics.stream().map(Nic::name).toList()));
  }

  /** One address per interface, IPv4 if it has one. */
  private static List<Nic> detect() throws SocketException {
    List<NetworkInterface> all = Collections.list(NetworkInterface.getNetworkInterfaces());
    all.sort(Comparator.comparingInt(NetworkInterface::getIndex));
    List<Nic> nics = new ArrayList<>();
    for (NetworkInterface nic : all) {
      if (nic.isUp()) {
        nic.inetAddresses()
            .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()))
            .min(Comparator.comparing(address -> address instanceof Inet6Address))
            .ifPresent(address -> nics.add(new Nic(nic.getName(), address)));
      }
    }
    return nics;
  }
}

package io.jccl.transports.bootstrap;

import io.jccl.JcclException;
import io.jccl.internal.settings.AddressFamily;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.NameFilter;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.netty.util.NetUtil;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Picks the addresses to listen on, from the interfaces and never from the host's name. */
final class InterfaceSelector {
  private static final int MAX_INTERFACES = 16;

  /**
   * If no setting selects interfaces, these filters are tried in order, and the first that matches
   * any interface makes the selection.
   */
  private static final List<Predicate<Nic>> AUTOMATIC =
      List.of(
          nic -> nic.name().startsWith("ib"),
          nic -> !nic.name().startsWith("docker") && !nic.name().startsWith("lo"),
          nic -> nic.name().startsWith("docker"),
          nic -> nic.name().startsWith("lo"));

  /** One address of a network interface. */
  record Nic(String name, InetAddress address) {
    AddressFamily family() {
      return address instanceof Inet6Address ? AddressFamily.AF_INET6 : AddressFamily.AF_INET;
    }

    @Override
    public String toString() {
      return name + " " + NetUtil.toAddressString(address);
    }
  }

  /** The setting that picks the interfaces, its tests in their order, and how many it may pick. */
  private record Rule(Setting<?> setting, List<Predicate<Nic>> tests, int most) {
    static Rule of(Settings settings) {
      return byName(settings, SettingsTable.SOCKET_IFNAME, MAX_INTERFACES)
          .or(() -> settings.get(SettingsTable.HCCL_IF_IP).map(Rule::byAddress))
          .or(() -> byName(settings, SettingsTable.HCCL_SOCKET_IFNAME, 1))
          .orElse(new Rule(SettingsTable.SOCKET_IFNAME, AUTOMATIC, MAX_INTERFACES));
    }

    private static Optional<Rule> byName(
        Settings settings, Setting<Optional<NameFilter>> setting, int most) {
      return settings
          .get(setting)
          .map(
              filter ->
                  new Rule(setting, List.of(nic -> filter.keeps(nic.name(), nic.address())), most));
    }

    private static Rule byAddress(InetAddress address) {
      return new Rule(SettingsTable.HCCL_IF_IP, List.of(nic -> nic.address().equals(address)), 1);
    }
  }

  private InterfaceSelector() {}

  static List<Nic> select(Settings settings) {
    try {
      return select(settings, detect());
    } catch (SocketException e) {
      throw new JcclException("cannot list the network interfaces: " + e.getMessage(), e);
    }
  }

  /**
   * Picks one address of each chosen interface, by preference IPv4. {@code all} has every address
   * of every interface.
   */
  static List<Nic> select(Settings settings, List<Nic> all) {
    Optional<AddressFamily> family = settings.get(SettingsTable.SOCKET_FAMILY);
    Rule rule = Rule.of(settings);
    for (Predicate<Nic> test : rule.tests()) {
      Map<String, Nic> byName = new LinkedHashMap<>();
      all.stream()
          .filter(nic -> family.isEmpty() || nic.family() == family.get())
          .filter(test)
          .forEach(
              nic ->
                  byName.merge(
                      nic.name(),
                      nic,
                      (old, next) -> next.family().compareTo(old.family()) < 0 ? next : old));
      if (!byName.isEmpty()) {
        // Loopback reaches no other host, so it is used only if nothing else matches.
        List<Nic> outward =
            byName.values().stream().filter(nic -> !nic.address().isLoopbackAddress()).toList();
        return (outward.isEmpty() ? byName.values() : outward).stream().limit(rule.most()).toList();
      }
    }
    throw new BadSettingException(
        "No interface matches %s and %s. Those that are up: %s."
            .formatted(
                settings.describe(rule.setting()),
                settings.describe(SettingsTable.SOCKET_FAMILY),
                all));
  }

  /**
   * Lists the addresses that are up. Link-local IPv6 ones are left out, since they need a scope
   * that means nothing on another host.
   */
  private static List<Nic> detect() throws SocketException {
    List<NetworkInterface> all = Collections.list(NetworkInterface.getNetworkInterfaces());
    all.sort(Comparator.comparingInt(NetworkInterface::getIndex));
    List<Nic> nics = new ArrayList<>();
    for (NetworkInterface nic : all) {
      if (nic.isUp()) {
        nic.inetAddresses()
            .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()))
            .forEach(address -> nics.add(new Nic(nic.getName(), address)));
      }
    }
    return nics;
  }
}

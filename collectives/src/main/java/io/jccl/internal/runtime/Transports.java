package io.jccl.internal.runtime;

import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Transport;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** Finds the transports on the class path. */
final class Transports {
  private static final int LAST_LOCAL_PRIORITY = 200;

  private Transports() {}

  /**
   * New instances, best first. {@code MCCL_NET} leaves one network, with nothing to fall back on.
   */
  static List<Transport> allowedBy(Settings settings) {
    List<Transport> all =
        ServiceLoader.load(Transport.class, Transport.class.getClassLoader()).stream()
            .map(ServiceLoader.Provider::get)
            .sorted(Comparator.comparingInt(Transport::priority).thenComparing(Transport::name))
            .toList();
    Optional<String> forced = settings.get(SettingsTable.NET);
    if (forced.isEmpty()) {
      return all;
    }
    List<Transport> allowed =
        all.stream()
            .filter(one -> !isNetwork(one) || one.name().equalsIgnoreCase(forced.get()))
            .toList();
    if (allowed.stream().noneMatch(Transports::isNetwork)) {
      throw new BadSettingException(
          "Bad value %s for MCCL_NET (from %s). Expected one of the networks here: %s."
              .formatted(
                  Settings.quote(settings.text(SettingsTable.NET)),
                  settings.origin(SettingsTable.NET),
                  all.stream().filter(Transports::isNetwork).map(Transport::name).toList()));
    }
    return allowed;
  }

  private static boolean isNetwork(Transport transport) {
    return transport.priority() > LAST_LOCAL_PRIORITY;
  }
}

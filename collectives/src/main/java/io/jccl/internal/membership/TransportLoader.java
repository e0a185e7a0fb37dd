package io.jccl.internal.membership;

import io.jccl.internal.log.Log;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Machine;
import io.jccl.spi.ReducingNetwork;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the transports on the class path, and starts those that a communicator may use. */
public final class TransportLoader {
  /** Transports up to this priority work within a host, and those above it are networks. */
  private static final int LAST_LOCAL_PRIORITY = 200;

  private final RankTransportContext context;
  private final List<Transport> started = new ArrayList<>();
  private final List<String> refusals = new ArrayList<>();

  private TransportLoader(RankTransportContext context) {
    this.context = context;
  }

  /**
   * Starts new instances, and returns them best first. {@code MCCL_NET} leaves only the network
   * that it names, with nothing to fall back on.
   */
  static List<Transport> start(Settings settings, Log log) {
    List<Transport> all =
        providers().stream()
            .map(ServiceLoader.Provider::get)
            .sorted(Comparator.comparingInt(Transport::priority).thenComparing(Transport::name))
            .toList();
    List<Transport> networks = all.stream().filter(TransportLoader::isNetwork).toList();
    TransportLoader transports =
        new TransportLoader(new RankTransportContext(settings, log, Machine.local()));
    warnOfUnclaimedSettings(all, settings, log);
    try {
      all.stream().filter(one -> !isNetwork(one)).forEach(transports::tryStart);
      settings
          .get(SettingsTable.NET)
          .ifPresentOrElse(
              forced -> transports.startOnly(forced, networks),
              () -> networks.forEach(transports::tryStart));
    } catch (RuntimeException | Error e) {
      transports.started.forEach(Transport::close);
      throw e;
    }
    return List.copyOf(transports.started);
  }

  /**
   * Asks JCCL's own class loader, and then the thread's context loader, where Spark puts {@code
   * --jars} while JCCL may lie in a parent. A context loader with a second copy of JCCL is left
   * out, since its providers implement that copy's interface.
   */
  private static Collection<ServiceLoader.Provider<Transport>> providers() {
    Map<Class<?>, ServiceLoader.Provider<Transport>> byClass = new LinkedHashMap<>();
    Stream.of(Transport.class.getClassLoader(), Thread.currentThread().getContextClassLoader())
        .distinct()
        .filter(TransportLoader::seesThisJccl)
        .flatMap(loader -> ServiceLoader.load(Transport.class, loader).stream())
        .forEach(provider -> byClass.putIfAbsent(provider.type(), provider));
    return byClass.values();
  }

  private static boolean seesThisJccl(@Nullable ClassLoader loader) {
    try {
      return Class.forName(Transport.class.getName(), false, loader) == Transport.class;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  private static void warnOfUnclaimedSettings(List<Transport> all, Settings settings, Log log) {
    List<String> known = all.stream().flatMap(one -> one.ownSettings().stream()).sorted().toList();
    for (String name : settings.givenNames()) {
      if (name.startsWith(Settings.TRANSPORT_PREFIX) && !known.contains(name)) {
        log.advise(
            "Unknown setting %s is ignored; the transports on the class path have %s"
                .formatted(Settings.quote(name), known));
      }
    }
  }

  /** Asks the first of the started networks, which is the one that links prefer, for CollNet. */
  public static ReducingNetwork reducingNetwork(List<Transport> started) throws IOException {
    return started.stream()
        .filter(TransportLoader::isNetwork)
        .findFirst()
        .orElseThrow()
        .reducingNetwork();
  }

  static boolean isNetwork(Transport transport) {
    return transport.priority() > LAST_LOCAL_PRIORITY;
  }

  /**
   * Starts the network with this name. A plugin learns its name only when it starts, so if no
   * network has the name yet, each is started in turn.
   */
  private void startOnly(String forced, List<Transport> networks) {
    List<Transport> named =
        networks.stream().filter(one -> one.name().equalsIgnoreCase(forced)).toList();
    List<String> others = new ArrayList<>();
    for (Transport network : named.isEmpty() ? networks : named) {
      if (tryStart(network)) {
        if (network.name().equalsIgnoreCase(forced)) {
          requireEncryptionUnderTls(network);
          return;
        }
        others.add(network.name());
        started.remove(network);
        network.close();
      }
    }
    String setting = context.settings().describe(SettingsTable.NET);
    String reasons = String.join("", refusals.stream().map(text -> "\n  " + text).toList());
    throw new BadSettingException(
        named.isEmpty()
            ? "%s is none of the networks that work here: %s.%s".formatted(setting, others, reasons)
            : "%s forces a network that does not work here.%s".formatted(setting, reasons));
  }

  private void requireEncryptionUnderTls(Transport forced) {
    Settings settings = context.settings();
    if (settings.get(SettingsTable.TLS) && !forced.encrypts()) {
      throw new BadSettingException(
          "%s forces a network that cannot encrypt, but %s. Change one of them."
              .formatted(
                  settings.describe(SettingsTable.NET), settings.describe(SettingsTable.TLS)));
    }
  }

  private boolean tryStart(Transport transport) {
    try {
      // Ranks agree on a transport by its name.
      if (started.stream().anyMatch(one -> one.name().equals(transport.name()))) {
        throw new IOException("a transport that comes before it has this name");
      }
      transport.start(context);
    } catch (IOException e) {
      refusals.add(transport.name() + ": " + e.getMessage());
      context.info("%s is passed over: %s".formatted(transport.name(), e.getMessage()));
      return false;
    }
    started.add(transport);
    return true;
  }
}

package io.jccl.internal.topology;

import static java.util.stream.Collectors.joining;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;

/** The RDMA ports of a machine at one moment. Finding them needs no libibverbs. */
public final class Adapters {
  /** The name of the network that uses them. */
  public static final String NETWORK = "IB";

  public static final int MAX_PORTS = 32;

  private final Path folder;
  private final List<Port> ports;

  /**
   * @param root the folder that holds {@code sys}
   */
  public Adapters(Path root) {
    folder = root.resolve("sys/class/infiniband");
    ports =
        Sysfs.list(folder, "").stream()
            .flatMap(adapter -> Sysfs.list(adapter.resolve("ports"), "").stream())
            .map(Port::read)
            // Shorter names sort first, so that mlx5_10 follows mlx5_9.
            .sorted(
                Comparator.<Port>comparingInt(port -> port.adapter().length())
                    .thenComparing(Port::adapter)
                    .thenComparingInt(Port::number))
            .toList();
  }

  public List<Port> all() {
    return ports;
  }

  /**
   * Returns the ports that a rank may use: the first 32 active ones that pass {@code MCCL_IB_HCA}.
   */
  public List<Port> usable(Settings settings) {
    return isTurnedOff(settings)
        ? List.of()
        : ports.stream()
            .filter(port -> port.carriesData() && isChosen(port, settings))
            .limit(MAX_PORTS)
            .toList();
  }

  private static boolean isTurnedOff(Settings settings) {
    return settings.get(SettingsTable.IB_DISABLE)
        || !settings.get(SettingsTable.NET).orElse(NETWORK).equals(NETWORK);
  }

  private static boolean isChosen(Port port, Settings settings) {
    return settings
        .get(SettingsTable.IB_HCA)
        .map(filter -> filter.keeps(port.adapter(), port.number()))
        .orElse(true);
  }

  /** Explains why no port is usable, by saying what was looked for and what was found. */
  public String whyNone(Settings settings) {
    if (isTurnedOff(settings)) {
      boolean disabled = settings.get(SettingsTable.IB_DISABLE);
      return settings.describe(disabled ? SettingsTable.IB_DISABLE : SettingsTable.NET)
          + " turns it off";
    }
    String found =
        ports.stream()
            .map(port -> "%s (%s, %s)".formatted(port, port.linkLayer(), port.state()))
            .collect(joining(", "));
    return "looked in %s for an active InfiniBand or RoCE port%s, and found %s"
        .formatted(
            folder,
            settings.get(SettingsTable.IB_HCA).isEmpty()
                ? ""
                : " that passes " + settings.describe(SettingsTable.IB_HCA),
            found.isEmpty() ? "no adapter" : found);
  }
}

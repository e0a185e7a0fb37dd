package io.jccl.internal.machine;

import io.jccl.internal.machine.Device.Kind;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Level;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;

/**
 * Where one rank is in its machine. Its <em>home</em> is the device that its data starts from: the
 * NUMA node that its thread is bound to, or none. Immutable.
 */
public final class Location {
  private static final int NO_HOME = -1;

  private final int nearness;
  private final List<Route> nics;
  private final BitSet cores;

  private Location(int nearness, List<Route> nics, BitSet cores) {
    this.nearness = nearness;
    this.nics = List.copyOf(nics);
    this.cores = cores;
  }

  /**
   * Places the calling thread.
   *
   * @param interfaceNames those that the rank listens on; a NIC is an index in this list
   * @param dumps whether this is the rank that writes {@code MCCL_TOPO_DUMP_FILE}
   * @throws BadSettingException if the topology file is bad
   */
  public static Location find(
      Settings settings,
      List<String> interfaceNames,
      boolean dumps,
      Consumer<String> graphLog,
      Consumer<String> warn) {
    return find(Machine.local(), settings, interfaceNames, dumps, graphLog, warn);
  }

  static Location find(
      Machine machine,
      Settings settings,
      List<String> interfaceNames,
      boolean dumps,
      Consumer<String> graphLog,
      Consumer<String> warn) {
    Topology topology = machine.topology(settings, interfaceNames, warn);
    if (dumps) {
      machine.dump(topology, settings, warn);
    }
    List<Device> cpus = topology.all(Kind.CPU);
    BitSet mask = machine.threadMask();
    Optional<Device> home = homeOf(mask, cpus);
    // A rank without a home may run anywhere, so each NIC counts from the node nearest to it.
    List<Device> starts = home.map(List::of).orElse(cpus);
    BitSet cores = coresOf(starts);
    if (!settings.get(SettingsTable.IGNORE_CPU_AFFINITY)) {
      cores = home.isPresent() ? Masks.common(cores, mask) : new BitSet();
    }
    graphLog.accept(
        "Topology: NUMA nodes %s, %d GPUs. This thread has cores %s, so its home is %s; our threads %s"
            .formatted(
                cpus,
                topology.all(Kind.GPU).size(),
                Masks.formatList(mask),
                home.map(Device::name).orElse("no single node"),
                cores.isEmpty() ? "keep their mask" : "take cores " + Masks.formatList(cores)));
    List<Route> nics = new ArrayList<>();
    for (String name : interfaceNames) {
      Device nic = topology.nic(name).orElseThrow();
      Route route =
          starts.stream()
              .map(start -> topology.route(start, nic))
              .min(Route.BEST_FIRST)
              .orElseThrow();
      graphLog.accept("NIC%d is %s on %s: %s".formatted(nics.size(), name, nic.cpu(), route));
      nics.add(route);
    }
    return new Location(home.map(cpu -> cpu.number).orElse(NO_HOME), nics, cores);
  }

  /** The node with more than half of the mask's cores, unless the mask has the whole machine. */
  private static Optional<Device> homeOf(BitSet mask, List<Device> cpus) {
    BitSet all = coresOf(cpus);
    BitSet usable = Masks.common(mask, all);
    return cpus.stream()
        .max(Comparator.comparingInt(cpu -> Masks.common(cpu.cores(), mask).cardinality()))
        .filter(cpu -> 2 * Masks.common(cpu.cores(), mask).cardinality() > usable.cardinality())
        .filter(cpu -> !usable.equals(all));
  }

  private static BitSet coresOf(List<Device> cpus) {
    BitSet cores = new BitSet();
    cpus.forEach(cpu -> cores.or(cpu.cores()));
    return cores;
  }

  /** Ranks of one server with equal values are close to each other. It is the NUMA node, or -1. */
  public int nearness() {
    return nearness;
  }

  /** The mask for JCCL's own threads. Empty, as after {@link #decode}, to leave them alone. */
  public BitSet cores() {
    return (BitSet) cores.clone();
  }

  /** The path from its home to each NIC. */
  List<Route> nics() {
    return nics;
  }

  /** Such as {@code 1,SYS:10.0,PHB:12.5}. */
  public String encode() {
    StringJoiner text = new StringJoiner(",").add(String.valueOf(nearness));
    nics.forEach(route -> text.add(route.type().name() + ":" + route.gigabytesPerSecond()));
    return text.toString();
  }

  public static Location decode(String text) {
    String[] fields = text.split("[,:]", -1);
    List<Route> nics = new ArrayList<>();
    for (int i = 1; i < fields.length; i += 2) {
      nics.add(new Route(Level.valueOf(fields[i]), Double.parseDouble(fields[i + 1])));
    }
    return new Location(Integer.parseInt(fields[0]), nics, new BitSet());
  }

  @Override
  public String toString() {
    return encode();
  }
}

package io.jccl.internal.topology;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.PathLevel;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Device.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;

/**
 * Where one rank is in its machine. Its <em>home</em> is the device that its data starts from: the
 * GPU that it was given, else the NUMA node that its thread is bound to, or none.
 *
 * @param nearness the home's NUMA node, or -1. Ranks of one server with equal values are close to
 *     each other.
 * @param nics the path from the home to each network interface
 * @param adapters the path from the home to each usable RDMA port
 * @param cores the cores to pin JCCL's own threads to. It is empty if they are not to be pinned,
 *     and in a location that {@link #decode} made.
 * @param gpu the rank's GPU, if it was given one that exists
 */
public record Location(
    int nearness,
    List<DevicePath> nics,
    List<DevicePath> adapters,
    BitSet cores,
    Optional<GpuInfo> gpu) {
  private static final int NO_HOME = -1;

  /**
   * Finds the location of the calling thread.
   *
   * @param interfaceNames the interfaces that the rank listens on; a NIC is an index in this list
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
    Optional<GpuInfo> gpu =
        settings
            .get(SettingsTable.GPU)
            .flatMap(index -> GpuBackend.current().find(index))
            .map(Accelerator::card);
    Optional<Device> home =
        gpu.flatMap(card -> topology.find(card.busId())).or(() -> homeOf(mask, cpus));
    // A rank without a home may run anywhere, so each NIC counts from the node nearest to it.
    List<Device> starts = home.map(List::of).orElse(cpus);
    BitSet cores = coresOf(starts.stream().map(Device::cpu).toList());
    if (!settings.get(SettingsTable.IGNORE_CPU_AFFINITY)) {
      cores = home.isPresent() ? CpuMasks.common(cores, mask) : new BitSet();
    }
    graphLog.accept(
        "Topology: NUMA nodes %s, %d GPUs. This thread has cores %s, so its home is %s; our threads %s"
            .formatted(
                cpus,
                topology.all(Kind.GPU).size(),
                CpuMasks.formatList(mask),
                home.map(Device::name).orElse("no single node"),
                cores.isEmpty() ? "keep their mask" : "take cores " + CpuMasks.formatList(cores)));
    List<DevicePath> nics = new ArrayList<>();
    List<String> names = new ArrayList<>(interfaceNames);
    machine.adapters().usable(settings).forEach(port -> names.add(port.netName()));
    for (String name : names) {
      Device nic = topology.nic(name).orElseThrow();
      DevicePath path =
          starts.stream()
              .map(start -> topology.path(start, nic))
              .min(DevicePath.BEST_FIRST)
              .orElseThrow();
      graphLog.accept("NIC%d is %s on %s: %s".formatted(nics.size(), name, nic.cpu(), path));
      nics.add(path);
    }
    int sockets = interfaceNames.size();
    return new Location(
        home.map(device -> device.cpu().number).orElse(NO_HOME),
        nics.subList(0, sockets),
        nics.subList(sockets, nics.size()),
        cores,
        gpu);
  }

  /**
   * Finds the NUMA node that has over half of the mask's cores, unless the mask allows all cores.
   */
  private static Optional<Device> homeOf(BitSet mask, List<Device> cpus) {
    BitSet all = coresOf(cpus);
    BitSet usable = CpuMasks.common(mask, all);
    return cpus.stream()
        .max(Comparator.comparingInt(cpu -> CpuMasks.common(cpu.cores(), mask).cardinality()))
        .filter(cpu -> 2 * CpuMasks.common(cpu.cores(), mask).cardinality() > usable.cardinality())
        .filter(cpu -> !usable.equals(all));
  }

  private static BitSet coresOf(List<Device> cpus) {
    BitSet cores = new BitSet();
    cpus.forEach(cpu -> cores.or(cpu.cores()));
    return cores;
  }

  public boolean hasAdapters() {
    return !adapters.isEmpty();
  }

  /** Returns this location with the usable RDMA ports as its NICs. */
  public Location onAdapters() {
    return new Location(nearness, adapters, adapters, cores, gpu);
  }

  /**
   * Encodes the nearness and the path to each NIC for other ranks, as in {@code
   * 1,SYS:10.0,PHB:12.5}. The paths to RDMA ports follow a semicolon, and the GPU follows a bar.
   */
  public String encode() {
    return nearness
        + encode(",", nics)
        + encode(";", adapters)
        + gpu.map(card -> "|" + card.encode()).orElse("");
  }

  private static String encode(String lead, List<DevicePath> paths) {
    StringJoiner text = new StringJoiner(",", lead, "").setEmptyValue("");
    paths.forEach(path -> text.add(path.type().name() + ":" + path.gigabytesPerSecond()));
    return text.toString();
  }

  public static Location decode(String encoded) {
    String text = StringUtils.substringBefore(encoded, '|');
    String gpu = StringUtils.substringAfter(encoded, '|');
    String front = StringUtils.substringBefore(text, ';');
    return new Location(
        Integer.parseInt(StringUtils.substringBefore(front, ',')),
        pathsOf(StringUtils.substringAfter(front, ',')),
        pathsOf(StringUtils.substringAfter(text, ';')),
        new BitSet(),
        gpu.isEmpty() ? Optional.empty() : Optional.of(GpuInfo.decode(gpu)));
  }

  private static List<DevicePath> pathsOf(String text) {
    String[] fields = StringUtils.split(text, ",:");
    List<DevicePath> paths = new ArrayList<>();
    for (int i = 0; i < fields.length; i += 2) {
      paths.add(new DevicePath(PathLevel.valueOf(fields[i]), Double.parseDouble(fields[i + 1])));
    }
    return paths;
  }

  @Override
  public String toString() {
    return encode();
  }
}

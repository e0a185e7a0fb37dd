package io.jccl.internal.topology;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Comparator.comparingDouble;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * Reads the hardware from {@code /sys} and {@code /proc}, each fact once. Containers and network
 * namespaces hide much of it, so whatever cannot be read is unknown and never an error.
 * Thread-safe.
 */
final class Sysfs {
  /**
   * The vendors are NVIDIA, AMD and Moore Threads. The PCI class alone would also match a server's
   * console adapter.
   */
  private static final Set<String> GPU_VENDORS = Set.of("0x10de", "0x1002", "0x1ed5");

  /**
   * Limits the search below a virtual interface. A VLAN on a bridge on a bond needs three levels.
   */
  private static final int MAX_STACKED_INTERFACES = 4;

  private static final Slot VIRTUAL = new Slot(-1, List.of());

  /**
   * The position of a device in the PCI tree.
   *
   * @param numaId -1 if unknown
   * @param chain the attributes of its PCI device and then of each switch above; none if virtual
   */
  record Slot(int numaId, List<Map<String, String>> chain) {}

  /** A network interface. Its speed is in Mbit/s, and empty if unknown. */
  record Net(Slot slot, String speed) {}

  /** The mask of each NUMA node that has cores. There is at least one node. */
  final SortedMap<Integer, String> nodes = new TreeMap<>();

  /** The attributes that all NUMA nodes share. */
  final Map<String, String> processor = new LinkedHashMap<>();

  final List<Slot> gpus = new ArrayList<>();

  private final Path root;
  private final Map<String, Net> nets = new ConcurrentHashMap<>();

  /**
   * @param root the folder that holds {@code sys} and {@code proc}
   */
  Sysfs(Path root) {
    this.root = root;
    readNodes();
    readProcessor();
    for (Path device : list(root.resolve("sys/bus/pci/devices"), "")) {
      if (read(device, "class").startsWith("0x03")
          && GPU_VENDORS.contains(read(device, "vendor"))) {
        slotOf(device).ifPresent(gpus::add);
      }
    }
  }

  private void readNodes() {
    Path system = root.resolve("sys/devices/system");
    for (Path node : list(system.resolve("node"), "node")) {
      int id = NumberUtils.toInt(node.getFileName().toString().substring("node".length()), -1);
      String mask = AttributeFormat.MASK.normal(read(node, "cpumap")).orElse("");
      if (id >= 0 && !CpuMasks.parse(mask).isEmpty()) {
        nodes.put(id, mask);
      }
    }
    if (nodes.isEmpty()) {
      nodes.put(0, CpuMasks.format(CpuMasks.parseList(read(system, "cpu/online"))));
    }
  }

  private void readProcessor() {
    String arch = System.getProperty("os.arch");
    Map<String, String> first = fields(root.resolve("proc/cpuinfo"));
    processor.put(
        "arch",
        Map.of("amd64", "x86_64", "aarch64", "arm64", "ppc64le", "ppc64").getOrDefault(arch, arch));
    processor.put("vendor", first.getOrDefault("vendor_id", ""));
    processor.put("familyid", integer(first.getOrDefault("cpu family", "")));
    processor.put("modelid", integer(first.getOrDefault("model", "")));
  }

  /** The cores that the calling thread may run on now. */
  BitSet threadMask() {
    Map<String, String> status = fields(root.resolve("proc/thread-self/status"));
    return CpuMasks.parse(
        AttributeFormat.MASK.normal(status.getOrDefault("Cpus_allowed", "")).orElse(""));
  }

  Net net(String name) {
    return nets.computeIfAbsent(
        name,
        key -> {
          Path folder = root.resolve("sys/class/net").resolve(name);
          String speed = read(folder, "speed");
          return new Net(
              slotUnder(folder, MAX_STACKED_INTERFACES).orElse(VIRTUAL),
              NumberUtils.toInt(speed) > 0 ? integer(speed) : "");
        });
  }

  Net net(Port port) {
    Path device = root.resolve("sys/class/infiniband").resolve(port.adapter()).resolve("device");
    return new Net(
        slotOf(device).orElse(VIRTUAL), port.megabits() > 0 ? String.valueOf(port.megabits()) : "");
  }

  /** A bond or a VLAN has the position of the first physical port below it. */
  private static Optional<Slot> slotUnder(Path net, int depth) {
    return slotOf(net.resolve("device"))
        .or(
            () ->
                (depth == 0 ? List.<Path>of() : list(net, "lower_"))
                    .stream().flatMap(lower -> slotUnder(lower, depth - 1).stream()).findFirst());
  }

  private static Optional<Slot> slotOf(Path link) {
    List<Path> functions = new ArrayList<>();
    try {
      for (Path at = link.toRealPath(); at != null; at = at.getParent()) {
        if (AttributeFormat.BUS_ID.normal(String.valueOf(at.getFileName())).isPresent()) {
          functions.add(at);
        }
      }
    } catch (IOException e) {
      return Optional.empty();
    }
    // Each switch is two folders: the port that faces the device, and above it the switch itself.
    List<Map<String, String>> chain = new ArrayList<>();
    for (int i = 0; i < functions.size(); i += 2) {
      chain.add(describe(functions.subList(i, Math.min(i + 2, functions.size()))));
    }
    return functions.stream()
        .findFirst()
        .map(device -> new Slot(NumberUtils.toInt(read(device, "numa_node"), -1), chain));
  }

  /**
   * Reads a PCI device's attributes. The list holds the device, and then the port that it is
   * plugged into, if any. The link between them runs at the lesser of their speeds.
   */
  private static Map<String, String> describe(List<Path> ends) {
    Path device = ends.get(0);
    Map<String, String> attributes = new LinkedHashMap<>();
    attributes.put("busid", device.getFileName().toString());
    attributes.put("class", AttributeFormat.CLASS.normal(read(device, "class")).orElse(""));
    for (String name : List.of("vendor", "device", "subsystem_vendor", "subsystem_device")) {
      attributes.put(name, read(device, name));
    }
    attributes.put("link_speed", least(ends, "max_link_speed", Bandwidths::gigatransfers));
    attributes.put("link_width", least(ends, "max_link_width", NumberUtils::toInt));
    return attributes;
  }

  private static String least(List<Path> ends, String file, ToDoubleFunction<String> size) {
    return ends.stream()
        .map(end -> read(end, file))
        .filter(text -> size.applyAsDouble(text) > 0)
        .min(comparingDouble(size))
        .orElse("");
  }

  private static String integer(String text) {
    return AttributeFormat.INTEGER.normal(text).orElse("");
  }

  /** The {@code name: value} lines up to the first blank one. */
  private static Map<String, String> fields(Path file) {
    Map<String, String> fields = new HashMap<>();
    try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
      lines
          .takeWhile(line -> !line.isBlank())
          .forEach(
              line ->
                  fields.put(
                      StringUtils.substringBefore(line, ':').strip(),
                      StringUtils.substringAfter(line, ':').strip()));
      return fields;
    } catch (IOException | UncheckedIOException e) {
      return Map.of();
    }
  }

  static String read(Path folder, String file) {
    try {
      return Files.readString(folder.resolve(file), ISO_8859_1).strip();
    } catch (IOException e) {
      return "";
    }
  }

  static List<Path> list(Path folder, String prefix) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries
          .filter(entry -> entry.getFileName().toString().startsWith(prefix))
          .sorted()
          .toList();
    } catch (IOException | UncheckedIOException e) {
      return List.of();
    }
  }
}

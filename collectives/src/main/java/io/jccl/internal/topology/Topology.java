package io.jccl.internal.topology;

import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.topology.Device.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;

/** The devices of one machine, and the path between any two. Thread-safe. */
public final class Topology {
  private final XmlElement system;
  private final List<Device> devices;
  private final Map<Device, Map<Device, DevicePath>> pathsFrom = new ConcurrentHashMap<>();

  Topology(XmlElement system) {
    this.system = system;
    this.devices = DeviceGraphBuilder.devicesOf(system);
  }

  /**
   * Reads a topology from a file alone, and detects nothing.
   *
   * @throws BadSettingException if it is no topology file
   */
  public static Topology read(Path file) throws IOException {
    return new Topology(TopologyReader.read(file));
  }

  /** The name that its file gives it, or empty. */
  public String name() {
    return system.text("name");
  }

  /** Returns the devices of one kind, in the order of their numbers. */
  public List<Device> all(Kind kind) {
    return devices.stream().filter(device -> device.kind() == kind).toList();
  }

  /** The CPUs, GPUs and NICs: what a path may start from and lead to. */
  public List<Device> endpoints() {
    return Stream.of(Kind.GPU, Kind.NIC, Kind.CPU).flatMap(kind -> all(kind).stream()).toList();
  }

  /** Finds an endpoint by its name in any case, such as GPU0, by a NIC's own name, or by bus id. */
  public Optional<Device> find(String name) {
    String spelled = GpuFacts.normal(name);
    return Stream.<Function<Device, String>>of(Device::name, Device::netName, Device::busId)
        .flatMap(
            key -> endpoints().stream().filter(one -> key.apply(one).equalsIgnoreCase(spelled)))
        .filter(device -> !name.isEmpty())
        .findFirst();
  }

  Optional<Device> nic(String netName) {
    return all(Kind.NIC).stream().filter(nic -> nic.netName().equals(netName)).findFirst();
  }

  /**
   * Returns the path between two endpoints that has the fewest hops, and of those the most
   * bandwidth. No path leads through a GPU.
   */
  public DevicePath path(Device from, Device to) {
    return Objects.requireNonNull(pathsFrom.computeIfAbsent(from, Topology::search).get(to));
  }

  private static Map<Device, DevicePath> search(Device start) {
    Map<Device, DevicePath> reached = new HashMap<>();
    Map<Device, DevicePath> frontier = Map.of(start, DevicePath.LOCAL);
    while (!frontier.isEmpty()) {
      reached.putAll(frontier);
      Map<Device, DevicePath> next = new LinkedHashMap<>();
      frontier.forEach(
          (device, path) ->
              device.links.forEach(
                  (neighbour, link) -> {
                    if (!reached.containsKey(neighbour) && relays(device, start)) {
                      next.merge(
                          neighbour, path.then(link), BinaryOperator.minBy(DevicePath.BEST_FIRST));
                    }
                  }));
      frontier = next;
    }
    return reached;
  }

  private static boolean relays(Device device, Device start) {
    return device.kind() != Kind.GPU || device.equals(start);
  }

  /** Returns the text of a topology file that describes these devices and paths. */
  public String toXml() {
    return system.toXml("");
  }
}

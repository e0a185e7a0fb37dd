package io.jccl.internal.topology;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A node of a {@link Topology}. Only {@link DeviceGraphBuilder} changes it, before anyone else sees
 * it.
 */
public final class Device {
  /** What a device is. */
  public enum Kind {
    /** A NUMA node. */
    CPU,
    /** A PCI switch, or a PCI device of no interest. */
    SWITCH,
    GPU,
    /** A network card whose ports are known. Each of them is a NIC. */
    CARD,
    NIC,
    /** All NVSwitches together. */
    NVSWITCH
  }

  private final Kind kind;
  private final String busId;
  private final @Nullable Device parent;
  private final List<Device> children = new ArrayList<>();

  /**
   * The {@code cpu}, {@code gpu} or {@code net} element that describes this device, or the {@code
   * pci} element of a switch. Other devices have a blank one.
   */
  final XmlElement element;

  final Map<Device, DevicePath> links = new LinkedHashMap<>();
  int number;

  Device(Kind kind, String busId, XmlElement element, @Nullable Device parent) {
    this.kind = kind;
    this.busId = busId;
    this.element = element;
    this.parent = parent;
  }

  /** Adds a device below this one in the PCI tree, and returns it. */
  Device add(Kind childKind, String childBusId, XmlElement description) {
    Device child = new Device(childKind, childBusId, description, this);
    children.add(child);
    return child;
  }

  public Kind kind() {
    return kind;
  }

  /** Returns the PCI bus id, which is empty for a CPU, the NVSwitch and a virtual NIC. */
  public String busId() {
    return busId;
  }

  /** A NIC's name in the operating system; empty if unknown. */
  public String netName() {
    return element.text("name");
  }

  /** A CPU's cores; empty if unknown. */
  public BitSet cores() {
    return CpuMasks.parse(element.text("affinity"));
  }

  /** Returns the NUMA node at the root of this device's PCI tree. */
  public Device cpu() {
    return parent == null ? this : parent.cpu();
  }

  /** Returns the devices directly below this one in the PCI tree. */
  public List<Device> children() {
    return Collections.unmodifiableList(children);
  }

  /** Returns the link to each neighbour, over PCI, NVLink or the interconnect between CPUs. */
  public Map<Device, DevicePath> links() {
    return Collections.unmodifiableMap(links);
  }

  /** Returns a name such as GPU0, NIC1 or CPU0. An unknown NUMA node is called CPU-1. */
  public String name() {
    return switch (kind) {
      case CPU, GPU, NIC -> kind.name() + number;
      case SWITCH, CARD -> busId;
      case NVSWITCH -> "NVSwitch";
    };
  }

  @Override
  public String toString() {
    return name();
  }
}

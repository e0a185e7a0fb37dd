package io.jccl.internal.topology;

import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;

import io.jccl.internal.settings.PathLevel;
import io.jccl.internal.topology.Device.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns the elements of a topology into numbered devices and the links between them. */
final class DeviceGraphBuilder {
  private static final String GPU_CLASS_PREFIX = "0x03";
  private static final String NIC_CLASS_PREFIX = "0x02";
  private static final String CPU_CLASS = "0x068001";

  private final List<Device> devices = new ArrayList<>();
  private final Device nvSwitch = new Device(Kind.NVSWITCH, "", new XmlElement(XmlTag.PCI), null);

  private DeviceGraphBuilder() {}

  /** Returns the devices sorted by kind, and within a kind by number. */
  static List<Device> devicesOf(XmlElement system) {
    DeviceGraphBuilder builder = new DeviceGraphBuilder();
    system.children.forEach(builder::addCpu);
    builder.all(Kind.GPU).forEach(builder::addNvLinks);
    builder.all(Kind.GPU).forEach(DeviceGraphBuilder::addChipToChipLink);
    builder.all(Kind.SWITCH).forEach(builder::addPciLinks);
    if (!builder.nvSwitch.links.isEmpty()) {
      builder.devices.add(builder.nvSwitch);
    }
    number(builder.all(Kind.GPU));
    number(builder.all(Kind.NIC));
    builder.devices.sort(comparing(Device::kind).thenComparingInt(device -> device.number));
    return List.copyOf(builder.devices);
  }

  private List<Device> all(Kind kind) {
    return devices.stream().filter(device -> device.kind() == kind).toList();
  }

  private void addCpu(XmlElement element) {
    Device cpu = new Device(Kind.CPU, "", element, null);
    cpu.number = element.number("numaid", -1);
    for (Device other : all(Kind.CPU)) {
      double bandwidth = Math.min(Bandwidths.ofCpu(element), Bandwidths.ofCpu(other.element));
      join(cpu, other, new DevicePath(PathLevel.SYS, bandwidth));
    }
    devices.add(cpu);
    for (XmlElement child : element.children) {
      if (child.tag == XmlTag.PCI) {
        addPci(cpu, child);
      } else if (child.children.isEmpty()) {
        add(cpu, Kind.NIC, "", child, Double.POSITIVE_INFINITY);
      } else {
        addPorts(cpu, child.children);
      }
    }
  }

  private void addPci(Device parent, XmlElement pci) {
    List<XmlElement> nets =
        pci.childrenOf(XmlTag.NIC).stream().flatMap(nic -> nic.children.stream()).toList();
    Kind kind = nets.isEmpty() ? kindOf(pci) : Kind.CARD;
    if (kind == Kind.SWITCH && BroadcomSwitches.isLowerLevel(pci, parent.element)) {
      pci.childrenOf(XmlTag.PCI).forEach(child -> addPci(parent, child));
      return;
    }
    XmlElement description =
        kind == Kind.SWITCH ? pci : pci.child(XmlTag.GPU).orElse(new XmlElement(XmlTag.PCI));
    Device device = add(parent, kind, pci.text("busid"), description, Bandwidths.ofPci(pci));
    addPorts(device, nets);
    // No traffic passes through a GPU or a NIC, so a device that a file nests in one becomes its
    // sibling.
    pci.childrenOf(XmlTag.PCI)
        .forEach(child -> addPci(kind == Kind.SWITCH ? device : parent, child));
  }

  private static Kind kindOf(XmlElement pci) {
    if (pci.child(XmlTag.GPU).isPresent()) {
      return Kind.GPU;
    }
    if (pci.child(XmlTag.NIC).isPresent() || pci.text("class").startsWith(NIC_CLASS_PREFIX)) {
      return Kind.NIC;
    }
    return pci.text("class").startsWith(GPU_CLASS_PREFIX) ? Kind.GPU : Kind.SWITCH;
  }

  /** NCCL marks with {@code net="0"} the ports that it lists again as one fused port. */
  private void addPorts(Device holder, List<XmlElement> nets) {
    nets.stream()
        .filter(net -> net.number("net", 1) != 0)
        .forEach(net -> add(holder, Kind.NIC, holder.busId(), net, Bandwidths.ofNet(net)));
  }

  private Device add(
      Device parent, Kind kind, String busId, XmlElement description, double bandwidth) {
    Device device = parent.add(kind, busId, description);
    PathLevel inTree =
        parent.kind() == Kind.SWITCH && kind == Kind.SWITCH ? PathLevel.PXB : PathLevel.PIX;
    join(
        parent,
        device,
        new DevicePath(parent.kind() == Kind.CPU ? PathLevel.PHB : inTree, bandwidth));
    devices.add(device);
    return device;
  }

  /** A GPU's links to one device add up. Both ends may list them, and then count once. */
  private void addNvLinks(Device gpu) {
    Map<Device, Double> bandwidths = new LinkedHashMap<>();
    for (XmlElement nvlink : gpu.element.childrenOf(XmlTag.NVLINK)) {
      double bandwidth = Bandwidths.ofNvLink(gpu.element, nvlink);
      targetOf(gpu, nvlink)
          .filter(target -> bandwidth > 0 && !target.equals(gpu))
          .ifPresent(target -> bandwidths.merge(target, bandwidth, Double::sum));
    }
    bandwidths.forEach(
        (target, bandwidth) -> join(gpu, target, new DevicePath(PathLevel.NVL, bandwidth)));
  }

  private static void addChipToChipLink(Device gpu) {
    double bandwidth =
        gpu.element.childrenOf(XmlTag.C2C).stream().mapToDouble(Bandwidths::ofChipToChip).sum();
    if (bandwidth > 0) {
      join(gpu, gpu.cpu(), new DevicePath(PathLevel.C2C, bandwidth));
    }
  }

  /** A {@code pcilink} joins two switches that are parts of one chip, and so limits nothing. */
  private void addPciLinks(Device pciSwitch) {
    for (XmlElement link : pciSwitch.element.childrenOf(XmlTag.PCILINK)) {
      all(Kind.SWITCH).stream()
          .filter(other -> other.busId().equals(link.text("target")) && !other.equals(pciSwitch))
          .findFirst()
          .ifPresent(
              other ->
                  join(pciSwitch, other, new DevicePath(PathLevel.PXB, Double.POSITIVE_INFINITY)));
    }
  }

  /** Finds the far end of an NVLink. It is empty if that is a GPU which the topology lacks. */
  private Optional<Device> targetOf(Device gpu, XmlElement nvlink) {
    return switch (nvlink.text("tclass")) {
      case GpuFacts.NVSWITCH_CLASS -> Optional.of(nvSwitch);
      case CPU_CLASS -> Optional.of(gpu.cpu());
      default ->
          all(Kind.GPU).stream()
              .filter(other -> other.busId().equals(nvlink.text("target")))
              .findFirst();
    };
  }

  private static void join(Device one, Device other, DevicePath link) {
    DevicePath known = one.links.getOrDefault(other, link);
    DevicePath better = DevicePath.BEST_FIRST.compare(known, link) < 0 ? known : link;
    one.links.put(other, better);
    other.links.put(one, better);
  }

  /**
   * Numbers devices by their {@code dev} attributes if those are all there and distinct. Otherwise
   * it numbers them by bus id, with virtual devices last.
   */
  private static void number(List<Device> ofOneKind) {
    long devs =
        ofOneKind.stream()
            .mapToInt(DeviceGraphBuilder::devOf)
            .filter(dev -> dev >= 0)
            .distinct()
            .count();
    Comparator<Device> byBusId =
        comparing((Device device) -> device.busId().isEmpty())
            .thenComparing(comparingInt((Device device) -> device.busId().length()))
            .thenComparing(Device::busId);
    int next = 0;
    for (Device device : ofOneKind.stream().sorted(byBusId).toList()) {
      device.number = devs == ofOneKind.size() ? devOf(device) : next++;
    }
  }

  private static int devOf(Device device) {
    return device.element.number("dev", -1);
  }
}

package io.jccl.internal.topology;

import io.jccl.internal.gpu.driver.GpuInfo;
import io.jccl.internal.topology.Sysfs.Slot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Merges the detected hardware into what a topology file says. The file's elements keep their
 * places and attributes, but branches that lead to no detected device are removed.
 */
final class TopologyMerger {
  private final XmlElement system;
  private final Sysfs sysfs;
  private final Set<XmlElement> detected = new HashSet<>();
  private int nets;

  private TopologyMerger(XmlElement system, Sysfs sysfs) {
    this.system = system;
    this.sysfs = sysfs;
  }

  /**
   * Merges into {@code system}. The {@code dev} attribute of the {@code net} elements numbers the
   * interfaces first, and then the RDMA ports.
   */
  static void merge(
      XmlElement system,
      Sysfs sysfs,
      List<String> interfaceNames,
      List<Port> ports,
      List<GpuInfo> cards) {
    TopologyMerger merger = new TopologyMerger(system, sysfs);
    system.attributes.put("version", "1");
    sysfs.nodes.keySet().forEach(merger::cpu);
    sysfs.gpus.forEach(merger::addGpu);
    merger.addCards(cards);
    // An interface gets gdr=0 (no GPU Direct RDMA), since a socket cannot reach a GPU's memory.
    interfaceNames.forEach(name -> merger.addNet(name, sysfs.net(name)).fill(Map.of("gdr", "0")));
    ports.forEach(port -> merger.addNet(port.netName(), sysfs.net(port)));
    // A NUMA node without devices stays, since ranks may run on it.
    system.children.forEach(merger::trim);
  }

  private XmlElement cpu(int numaId) {
    String id =
        String.valueOf(numaId < 0 && sysfs.nodes.size() == 1 ? sysfs.nodes.firstKey() : numaId);
    return system
        .find(XmlTag.CPU, "numaid", id)
        .orElseGet(() -> system.add(XmlTag.CPU).fill(Map.of("numaid", id)))
        .fill(Map.of("affinity", sysfs.nodes.getOrDefault(numaId, "")))
        .fill(sysfs.processor);
  }

  /**
   * Adds what the driver says of its GPUs. A GPU that sysfs does not list is added too, since a
   * sandbox may hide it there.
   */
  private void addCards(List<GpuInfo> cards) {
    Map<String, Slot> slots = new HashMap<>();
    sysfs.gpus.forEach(slot -> slots.put(slot.chain().get(0).get("busid"), slot));
    List<XmlElement> devices = new ArrayList<>();
    for (GpuInfo card : cards) {
      Map<String, String> pci =
          Map.of("busid", GpuFacts.normal(card.busId()), "class", GpuFacts.GPU_CLASS);
      devices.add(
          addGpu(slots.computeIfAbsent(pci.get("busid"), key -> new Slot(-1, List.of(pci)))));
    }
    for (int index = 0; index < cards.size(); index++) {
      XmlElement gpu = GpuFacts.describe(devices.get(index), cards.get(index), slots.keySet());
      if (cards.size() == slots.size()) {
        gpu.fill(Map.of("dev", String.valueOf(index)));
      }
    }
  }

  private XmlElement addGpu(Slot slot) {
    XmlElement pci = device(slot);
    detected.add(pci);
    // A rank attribute is left from the job that dumped the file, and means nothing here.
    pci.child(XmlTag.GPU).ifPresent(gpu -> gpu.attributes.remove("rank"));
    return pci;
  }

  private XmlElement addNet(String name, Sysfs.Net found) {
    XmlElement net =
        system.find(XmlTag.NET, "name", name).orElseGet(() -> nic(found.slot()).add(XmlTag.NET));
    fillKnown(found.slot());
    net.fill(Map.of("name", name));
    net.attributes.put("dev", String.valueOf(nets++));
    // JCCL uses each port by itself, also one that NCCL has fused with others.
    net.attributes.remove("net");
    detected.add(net);
    return net.fill(Map.of("speed", found.speed()));
  }

  private XmlElement nic(Slot slot) {
    if (slot.chain().isEmpty()) {
      return cpu(slot.numaId()).add(XmlTag.NIC);
    }
    XmlElement pci = device(slot);
    return pci.child(XmlTag.NIC).orElseGet(() -> pci.add(XmlTag.NIC));
  }

  /** The detected PCI class replaces the file's, which is often a guess. */
  private XmlElement device(Slot slot) {
    XmlElement pci = attach(slot, 0);
    fillKnown(slot);
    String realClass = slot.chain().get(0).getOrDefault("class", "");
    if (!realClass.isEmpty()) {
      pci.attributes.put("class", realClass);
    }
    return pci;
  }

  /**
   * Returns the element for one level of a slot's chain. If the topology lacks it, this adds it,
   * and any missing switches above it.
   */
  private XmlElement attach(Slot slot, int level) {
    if (level == slot.chain().size()) {
      return cpu(slot.numaId());
    }
    Map<String, String> found = slot.chain().get(level);
    return known(found).orElseGet(() -> attach(slot, level + 1).add(XmlTag.PCI).fill(found));
  }

  private void fillKnown(Slot slot) {
    slot.chain().forEach(found -> known(found).ifPresent(pci -> pci.fill(found)));
  }

  private Optional<XmlElement> known(Map<String, String> found) {
    return system.find(XmlTag.PCI, "busid", found.getOrDefault("busid", ""));
  }

  /** Returns whether anything detected is left in the branch. */
  private boolean trim(XmlElement branch) {
    if (detected.contains(branch)) {
      return true;
    }
    branch.children.removeIf(child -> child.tag != XmlTag.PCILINK && !trim(child));
    return branch.children.stream().anyMatch(child -> child.tag != XmlTag.PCILINK);
  }
}

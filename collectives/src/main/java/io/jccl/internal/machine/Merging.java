package io.jccl.internal.machine;

import io.jccl.internal.device.Card;
import io.jccl.internal.machine.Sysfs.Slot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Adds what is detected to what a file says. The file's elements keep their places and attributes,
 * but branches that lead to no detected device go.
 */
final class Merging {
  private final Element system;
  private final Sysfs sysfs;
  private final Set<Element> detected = new HashSet<>();
  private int nets;

  private Merging(Element system, Sysfs sysfs) {
    this.system = system;
    this.sysfs = sysfs;
  }

  /** Changes {@code system}. A net's {@code dev} counts through the interfaces, then the ports. */
  static void merge(
      Element system,
      Sysfs sysfs,
      List<String> interfaceNames,
      List<Port> ports,
      List<Card> cards) {
    Merging merging = new Merging(system, sysfs);
    system.attributes.put("version", "1");
    sysfs.nodes.keySet().forEach(merging::cpu);
    sysfs.gpus.forEach(merging::addGpu);
    merging.addCards(cards);
    // A socket cannot reach a GPU's memory.
    interfaceNames.forEach(name -> merging.addNet(name, sysfs.net(name)).fill(Map.of("gdr", "0")));
    ports.forEach(port -> merging.addNet(port.netName(), sysfs.net(port)));
    // A NUMA node without devices stays, since ranks may run on it.
    system.children.forEach(merging::trim);
  }

  private Element cpu(int numaId) {
    String id =
        String.valueOf(numaId < 0 && sysfs.nodes.size() == 1 ? sysfs.nodes.firstKey() : numaId);
    return system
        .find(Tag.CPU, "numaid", id)
        .orElseGet(() -> system.add(Tag.CPU).fill(Map.of("numaid", id)))
        .fill(Map.of("affinity", sysfs.nodes.getOrDefault(numaId, "")))
        .fill(sysfs.processor);
  }

  /** A sandbox may hide from sysfs a GPU that the driver shows. */
  private void addCards(List<Card> cards) {
    Map<String, Slot> slots = new HashMap<>();
    sysfs.gpus.forEach(slot -> slots.put(slot.chain().get(0).get("busid"), slot));
    List<Element> devices = new ArrayList<>();
    for (Card card : cards) {
      Map<String, String> pci =
          Map.of("busid", GpuFacts.normal(card.busId()), "class", GpuFacts.GPU_CLASS);
      devices.add(
          addGpu(slots.computeIfAbsent(pci.get("busid"), key -> new Slot(-1, List.of(pci)))));
    }
    for (int index = 0; index < cards.size(); index++) {
      Element gpu = GpuFacts.describe(devices.get(index), cards.get(index), slots.keySet());
      if (cards.size() == slots.size()) {
        gpu.fill(Map.of("dev", String.valueOf(index)));
      }
    }
  }

  private Element addGpu(Slot slot) {
    Element pci = device(slot);
    detected.add(pci);
    // The rank is that of the job that dumped the file.
    pci.child(Tag.GPU).ifPresent(gpu -> gpu.attributes.remove("rank"));
    return pci;
  }

  private Element addNet(String name, Sysfs.Net found) {
    Element net =
        system.find(Tag.NET, "name", name).orElseGet(() -> nic(found.slot()).add(Tag.NET));
    fillKnown(found.slot());
    net.fill(Map.of("name", name));
    net.attributes.put("dev", String.valueOf(nets++));
    // JCCL uses each port by itself, also one that NCCL has fused with others.
    net.attributes.remove("net");
    detected.add(net);
    return net.fill(Map.of("speed", found.speed()));
  }

  private Element nic(Slot slot) {
    if (slot.chain().isEmpty()) {
      return cpu(slot.numaId()).add(Tag.NIC);
    }
    Element pci = device(slot);
    return pci.child(Tag.NIC).orElseGet(() -> pci.add(Tag.NIC));
  }

  /** Files guess at classes, so a real device's own is taken. */
  private Element device(Slot slot) {
    Element pci = attach(slot, 0);
    fillKnown(slot);
    String realClass = slot.chain().get(0).getOrDefault("class", "");
    if (!realClass.isEmpty()) {
      pci.attributes.put("class", realClass);
    }
    return pci;
  }

  /** The element for one level of a slot's chain, below the first that is known already. */
  private Element attach(Slot slot, int level) {
    if (level == slot.chain().size()) {
      return cpu(slot.numaId());
    }
    Map<String, String> found = slot.chain().get(level);
    return known(found).orElseGet(() -> attach(slot, level + 1).add(Tag.PCI).fill(found));
  }

  private void fillKnown(Slot slot) {
    slot.chain().forEach(found -> known(found).ifPresent(pci -> pci.fill(found)));
  }

  private Optional<Element> known(Map<String, String> found) {
    return system.find(Tag.PCI, "busid", found.getOrDefault("busid", ""));
  }

  /** Returns whether anything detected is left in the branch. */
  private boolean trim(Element branch) {
    if (detected.contains(branch)) {
      return true;
    }
    branch.children.removeIf(child -> child.tag != Tag.PCILINK && !trim(child));
    return branch.children.stream().anyMatch(child -> child.tag != Tag.PCILINK);
  }
}

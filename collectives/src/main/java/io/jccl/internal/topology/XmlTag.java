package io.jccl.internal.topology;

import static io.jccl.internal.topology.AttributeFormat.BUS_ID;
import static io.jccl.internal.topology.AttributeFormat.CLASS;
import static io.jccl.internal.topology.AttributeFormat.COUNT;
import static io.jccl.internal.topology.AttributeFormat.INTEGER;
import static io.jccl.internal.topology.AttributeFormat.MASK;
import static io.jccl.internal.topology.AttributeFormat.TEXT;
import static io.jccl.internal.topology.AttributeFormat.VERSION;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The elements of NCCL's topology format, where each may stand, and its attributes. */
enum XmlTag {
  SYSTEM,
  CPU,
  PCI,
  GPU,
  NVLINK,
  C2C,
  PCILINK,
  NIC,
  NET;

  static Optional<XmlTag> named(String name) {
    // RCCL calls a link between AMD's GPUs xgmi.
    String known = name.equals("xgmi") ? "nvlink" : name;
    return Arrays.stream(values()).filter(tag -> tag.toString().equals(known)).findFirst();
  }

  List<XmlTag> parents() {
    return switch (this) {
      case SYSTEM -> List.of();
      case CPU -> List.of(SYSTEM);
      case PCI, NIC -> List.of(CPU, PCI);
      case GPU, PCILINK -> List.of(PCI);
      case NVLINK, C2C -> List.of(GPU);
      case NET -> List.of(NIC);
    };
  }

  /** Returns the attribute that the element must have, if there is one. */
  Optional<String> key() {
    return switch (this) {
      case SYSTEM -> Optional.of("version");
      case CPU -> Optional.of("numaid");
      case PCI -> Optional.of("busid");
      case NVLINK -> Optional.of("target");
      case GPU, C2C, PCILINK, NIC, NET -> Optional.empty();
    };
  }

  /** Returns an attribute's format, or is empty if this element has no such attribute. */
  Optional<AttributeFormat> formatOf(String attribute) {
    return Optional.ofNullable(
        switch (this + "." + attribute) {
          case "system.version" -> VERSION;
          case "cpu.affinity" -> MASK;
          case "pci.busid", "nvlink.target", "pcilink.target" -> BUS_ID;
          case "pci.class", "nvlink.tclass" -> CLASS;
          case "cpu.numaid", "cpu.familyid", "cpu.modelid", "gpu.rank", "net.speed" -> INTEGER;
          case "pci.link_width", "nvlink.count", "c2c.count", "c2c.bw" -> COUNT;
          case "gpu.dev", "gpu.sm", "gpu.gdr", "net.dev", "net.gdr", "net.net" -> COUNT;
          case "system.name", "cpu.arch", "cpu.vendor", "cpu.host_hash", "gpu.gcn" -> TEXT;
          case "pci.vendor", "pci.device", "pci.link_speed" -> TEXT;
          case "pci.subsystem_vendor", "pci.subsystem_device" -> TEXT;
          case "net.name", "net.port", "net.guid", "net.latency", "net.maxconn", "net.coll" -> TEXT;
          default -> null;
        });
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}

package io.jccl.internal.topology;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Broadcom's PEX switches show themselves as two levels of switches, though one chip joins all
 * their ports at full speed. NCCL counts the two levels as one switch, and so does JCCL.
 */
final class BroadcomSwitches {
  /**
   * For each level, the prefix of its vendor, device, subsystem vendor and subsystem device ids.
   */
  private record Model(String upper, String lower) {}

  private static final List<Model> MODELS =
      List.of(
          new Model("0x1000 0xc010 0x1000 0xa", "0x1000 0xc010 0x1000 0xa"), // PCIe 4
          new Model("0x1000 0xc030 0x1000 0x0", "0x1000 0xc030 0x1000 0x1")); // PCIe 5

  private BroadcomSwitches() {}

  static boolean isLowerLevel(XmlElement pci, XmlElement above) {
    return MODELS.stream()
        .anyMatch(
            model ->
                idsOf(above).startsWith(model.upper()) && idsOf(pci).startsWith(model.lower()));
  }

  private static String idsOf(XmlElement pci) {
    return Stream.of("vendor", "device", "subsystem_vendor", "subsystem_device")
        .map(name -> pci.text(name).toLowerCase(Locale.ROOT))
        .collect(Collectors.joining(" "));
  }
}

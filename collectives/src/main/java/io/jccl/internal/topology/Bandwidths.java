package io.jccl.internal.topology;

import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The bandwidth in GB/s of each kind of link inside a machine. The values are NCCL's, so that a
 * topology file means the same to both libraries.
 */
final class Bandwidths {
  private static final Pattern GIGATRANSFERS =
      Pattern.compile("([0-9]+(?:\\.[0-9]+)?) *GT/s", Pattern.CASE_INSENSITIVE);
  private static final Map<Double, Double> LANE_BY_GIGATRANSFERS =
      Map.of(2.5, 0.1875, 5.0, 0.375, 8.0, 0.75, 16.0, 1.5, 32.0, 3.0, 64.0, 6.0);
  private static final double UNKNOWN_LANE = 0.75;
  private static final int UNKNOWN_LANES = 16;
  private static final int UNKNOWN_MEGABITS = 10_000;

  private static final int SKYLAKE = 0x55;
  private static final int SAPPHIRE_RAPIDS = 0x8f;
  private static final int EMERALD_RAPIDS = 0xcf;

  /** Granite Rapids and Sierra Forest follow Emerald Rapids, but have lower model numbers. */
  private static final Set<Integer> LATER_XEONS = Set.of(0xad, 0xae, 0xaf);

  private Bandwidths() {}

  /** Returns the bandwidth between a PCI device and the switch or CPU above it. */
  static double ofPci(XmlElement pci) {
    int lanes = pci.number("link_width", 0);
    double lane =
        LANE_BY_GIGATRANSFERS.getOrDefault(gigatransfers(pci.text("link_speed")), UNKNOWN_LANE);
    return (lanes == 0 ? UNKNOWN_LANES : lanes) * lane;
  }

  /** Reads the GT/s of a PCI link's speed, or returns 0 if the text names none. */
  static double gigatransfers(String linkSpeed) {
    Matcher matcher = GIGATRANSFERS.matcher(linkSpeed);
    return matcher.lookingAt() ? Double.parseDouble(matcher.group(1)) : 0;
  }

  static double ofNet(XmlElement net) {
    int megabits = net.number("speed", 0);
    return (megabits > 0 ? megabits : UNKNOWN_MEGABITS) / 8000.0;
  }

  static double ofNvLink(XmlElement gpu, XmlElement nvlink) {
    return nvlink.number("count", 1) * ofOneLink(gpu);
  }

  /** RCCL names the architecture of AMD's GPUs in {@code gcn}, and NCCL NVIDIA's in {@code sm}. */
  private static double ofOneLink(XmlElement gpu) {
    String gcn = gpu.text("gcn");
    if (!gcn.isEmpty()) {
      return gcn.matches("gfx9[45].*") ? 48 : gcn.startsWith("gfx90a") ? 36 : 24;
    }
    int sm = gpu.number("sm", 0);
    return sm >= 100 ? 40 : sm == 86 ? 12 : 20;
  }

  /** Returns the total GB/s of a {@code c2c} element, whose {@code bw} is the MB/s of one link. */
  static double ofChipToChip(XmlElement c2c) {
    return c2c.number("count", 1) * (c2c.number("bw", 0) / 1000.0);
  }

  /** Returns the bandwidth between a NUMA node and any other. */
  static double ofCpu(XmlElement cpu) {
    if (cpu.text("arch").startsWith("ppc64")) {
      return 32;
    }
    if (isAmd(cpu)) {
      // NCCL's older dumps have 0xaf and 0xbf for the families 25 (Zen 3 and 4) and 26 (Zen 5).
      return switch (cpu.number("familyid", 0)) {
        case 25, 0xaf -> 24;
        case 26, 0xbf -> 32;
        default -> 16;
      };
    }
    boolean xeon = cpu.text("vendor").equals("GenuineIntel") && cpu.number("familyid", 0) == 6;
    int model = xeon ? cpu.number("modelid", 0) : 0;
    if (model >= SAPPHIRE_RAPIDS) {
      return model >= EMERALD_RAPIDS || LATER_XEONS.contains(model) ? 40 : 22;
    }
    return model >= SKYLAKE ? 10 : 6;
  }

  static boolean isAmd(XmlElement cpu) {
    return cpu.text("vendor").equals("AuthenticAMD");
  }
}

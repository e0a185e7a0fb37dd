package io.jccl.internal.machine;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The GB/s of each kind of link. These are NCCL's figures, so a file means the same to both. */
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

  private Bandwidths() {}

  /** From a PCI device to what is above it. */
  static double ofPci(Element pci) {
    int lanes = pci.number("link_width", 0);
    double lane =
        LANE_BY_GIGATRANSFERS.getOrDefault(gigatransfers(pci.text("link_speed")), UNKNOWN_LANE);
    return (lanes == 0 ? UNKNOWN_LANES : lanes) * lane;
  }

  /** 0 if the text names no speed. */
  static double gigatransfers(String linkSpeed) {
    Matcher matcher = GIGATRANSFERS.matcher(linkSpeed);
    return matcher.lookingAt() ? Double.parseDouble(matcher.group(1)) : 0;
  }

  static double ofNet(Element net) {
    int megabits = net.number("speed", 0);
    return (megabits > 0 ? megabits : UNKNOWN_MEGABITS) / 8000.0;
  }

  static double ofNvLink(Element gpu, Element nvlink) {
    return nvlink.number("count", 1) * (gpu.number("sm", 0) >= 100 ? 40.0 : 20.0);
  }

  /** From a NUMA node to any other. */
  static double ofCpu(Element cpu) {
    if (cpu.text("arch").startsWith("ppc64")) {
      return 32;
    }
    if (isAmd(cpu)) {
      return 16;
    }
    boolean xeon = cpu.text("vendor").equals("GenuineIntel") && cpu.number("familyid", 0) == 6;
    int model = xeon ? cpu.number("modelid", 0) : 0;
    if (model >= SAPPHIRE_RAPIDS) {
      return model == EMERALD_RAPIDS ? 40 : 22;
    }
    return model >= SKYLAKE ? 10 : 6;
  }

  static boolean isAmd(Element cpu) {
    return cpu.text("vendor").equals("AuthenticAMD");
  }
}

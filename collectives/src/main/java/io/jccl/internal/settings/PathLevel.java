package io.jccl.internal.settings;

import java.util.List;

/**
 * NCCL's types of path between two devices, nearest first. As a setting's value, one is the
 * greatest distance at which direct access is used, and so includes those before it.
 */
public enum PathLevel {
  /** The path stays within one device. As a limit, this allows no direct access. */
  LOC,
  /** The devices are joined by NVLink. */
  NVL,
  /** The path uses a chip-to-chip link between a GPU and its CPU, as on Grace Hopper. */
  C2C,
  /** The devices are on one PCI switch. */
  PIX,
  /** The path crosses several PCI switches. */
  PXB,
  /** The path crosses the PCI host bridge of one NUMA node. */
  PHB,
  /** The path crosses between NUMA nodes. As a limit, this allows every path. */
  SYS;

  /**
   * Lists the levels by NCCL's integers for them, which predate NVL and so are not the ordinals.
   */
  private static final List<PathLevel> NUMBERED = List.of(LOC, PIX, PXB, PHB, SYS);

  private static final String ONLY_IN_NCCL = "is a type of path that only NCCL has";

  static final ValueType<PathLevel> BETWEEN_GPUS =
      among(List.of(values())).approximateAlias("NVL", ONLY_IN_NCCL, "NVB");
  static final ValueType<PathLevel> TO_A_NIC =
      among(NUMBERED).approximateAlias("LOC", "is closer than any NIC", "NVL", "NVB", "C2C");

  private static ValueType<PathLevel> among(List<PathLevel> levels) {
    ValueType<PathLevel> named = ValueType.oneOf(levels);
    return new ValueType<PathLevel>(
            named.accepted() + ", or 0 to 4 for LOC, PIX, PXB, PHB and SYS",
            text ->
                text.matches("\\d{1,9}")
                    ? NUMBERED.get(Math.min(Integer.parseInt(text), NUMBERED.size() - 1))
                    : named.parser().apply(text))
        .approximateAlias("PXB", ONLY_IN_NCCL, "PXN", "P2C")
        // NODE and SOC are the names that nvidia-smi prints.
        .alias("PHB", "NODE")
        .alias("SYS", "SOC");
  }
}

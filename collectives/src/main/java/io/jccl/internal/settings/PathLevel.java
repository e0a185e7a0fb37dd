package io.jccl.internal.settings;

import java.util.List;

/**
 * The greatest distance between two devices at which a path is used. Each includes those before.
 */
public enum PathLevel {
  /** Never. */
  LOC,
  /** Joined by NVLink. */
  NVL,
  /** Joined through chip-to-chip links between a GPU and its CPU, as on Grace Hopper. */
  C2C,
  /** On one PCI switch. */
  PIX,
  /** Joined through PCI switches. */
  PXB,
  /** On one NUMA node. */
  PHB,
  /** Always. */
  SYS;

  /** By their integers, which are older than NVL and so are not the ordinals. */
  private static final List<PathLevel> NUMBERED = List.of(LOC, PIX, PXB, PHB, SYS);

  private static final String ONLY_IN_NCCL = "is a type of path that only NCCL has";

  static final ValueType<PathLevel> BETWEEN_GPUS =
      among(List.of(values())).nearest("NVL", ONLY_IN_NCCL, "NVB");
  static final ValueType<PathLevel> TO_A_NIC =
      among(NUMBERED).nearest("LOC", "is closer than any NIC", "NVL", "NVB", "C2C");

  private static ValueType<PathLevel> among(List<PathLevel> levels) {
    ValueType<PathLevel> named = ValueType.oneOf(levels);
    return new ValueType<PathLevel>(
            named.accepted() + ", or 0 to 4 for LOC, PIX, PXB, PHB and SYS",
            text ->
                text.matches("\\d{1,9}")
                    ? NUMBERED.get(Math.min(Integer.parseInt(text), NUMBERED.size() - 1))
                    : named.parser().apply(text))
        .nearest("PXB", ONLY_IN_NCCL, "PXN", "P2C")
        // These two are the words of nvidia-smi.
        .spelling("PHB", "NODE")
        .spelling("SYS", "SOC");
  }
}

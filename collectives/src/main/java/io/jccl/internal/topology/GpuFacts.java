package io.jccl.internal.topology;

import io.jccl.internal.gpu.driver.GpuInfo;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Adds to a topology what only the GPU driver knows. What a topology file says takes precedence.
 */
final class GpuFacts {
  static final String GPU_CLASS = "0x030200";
  static final String NVSWITCH_CLASS = "0x068000";

  private GpuFacts() {}

  /** Spells a bus id as sysfs does, and returns any other text unchanged. */
  static String normal(String busId) {
    return AttributeFormat.BUS_ID.normal(busId).orElse(busId);
  }

  /**
   * Adds a GPU's compute capability and NVLinks below its {@code pci} element. An NVLink whose far
   * end is none of the machine's GPUs is taken to lead to an NVSwitch, since a virtual machine
   * cannot see the NVSwitch itself.
   */
  static XmlElement describe(XmlElement pci, GpuInfo card, Set<String> gpuBusIds) {
    XmlElement gpu = pci.child(XmlTag.GPU).orElseGet(() -> pci.add(XmlTag.GPU));
    gpu.fill(Map.of("sm", String.valueOf(card.capability())));
    if (gpu.child(XmlTag.NVLINK).isEmpty()) {
      card.nvLinks().stream()
          .collect(Collectors.groupingBy(GpuFacts::normal, TreeMap::new, Collectors.counting()))
          .forEach(
              (target, count) ->
                  gpu.add(XmlTag.NVLINK)
                      .fill(Map.of("target", target))
                      .fill(Map.of("count", String.valueOf(count)))
                      .fill(
                          Map.of(
                              "tclass", gpuBusIds.contains(target) ? GPU_CLASS : NVSWITCH_CLASS)));
    }
    return gpu;
  }
}

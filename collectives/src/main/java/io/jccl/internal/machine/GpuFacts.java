package io.jccl.internal.machine;

import io.jccl.internal.device.Card;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Adds what only the driver knows of a GPU. What a topology file says of it stays. */
final class GpuFacts {
  static final String GPU_CLASS = "0x030200";
  private static final String NVSWITCH_CLASS = "0x068000";

  private GpuFacts() {}

  static String normal(String busId) {
    return Form.BUS_ID.normal(busId).orElse(busId);
  }

  /**
   * A link that leads to none of the machine's GPUs leads to a switch, which a guest cannot see.
   */
  static Element describe(Element pci, Card card, Set<String> gpuBusIds) {
    Element gpu = pci.child(Tag.GPU).orElseGet(() -> pci.add(Tag.GPU));
    gpu.fill(Map.of("sm", String.valueOf(card.capability())));
    if (gpu.child(Tag.NVLINK).isEmpty()) {
      card.nvLinks().stream()
          .collect(Collectors.groupingBy(GpuFacts::normal, TreeMap::new, Collectors.counting()))
          .forEach(
              (target, count) ->
                  gpu.add(Tag.NVLINK)
                      .fill(Map.of("target", target))
                      .fill(Map.of("count", String.valueOf(count)))
                      .fill(
                          Map.of(
                              "tclass", gpuBusIds.contains(target) ? GPU_CLASS : NVSWITCH_CLASS)));
    }
    return gpu;
  }
}

package io.jccl.internal.gpu.driver;

import java.util.List;

/**
 * What the driver tells of a GPU.
 *
 * @param uuid an id that is the same in every process, whatever the GPU's number is there
 * @param capability ten times the compute capability
 * @param residentBlocks how many of the kernel's blocks it runs at once
 * @param nvLinks the bus id at the far end of each NVLink
 */
public record GpuInfo(
    String name,
    String uuid,
    String busId,
    int capability,
    int residentBlocks,
    long memoryBytes,
    List<String> nvLinks) {

  /**
   * Returns how many blocks may wait on the GPU at once. The remaining processors are left to
   * kernels that do not wait, which could otherwise never start.
   */
  public int usableBlocks() {
    return residentBlocks - Math.max(1, residentBlocks / 32);
  }

  /** Returns what other ranks need to know of the GPU, as text for {@link #decode}. */
  public String encode() {
    return String.join(" ", uuid, busId, "" + capability, "" + residentBlocks);
  }

  public static GpuInfo decode(String text) {
    String[] words = text.split(" ", -1);
    return new GpuInfo(
        "",
        words[0],
        words[1],
        Integer.parseInt(words[2]),
        Integer.parseInt(words[3]),
        0,
        List.of());
  }
}

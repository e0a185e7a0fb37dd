package io.jccl.internal.topology;

import java.nio.file.Path;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * One port of an RDMA adapter, as sysfs shows it.
 *
 * @param state such as ACTIVE or DOWN
 * @param linkLayer InfiniBand, or Ethernet for RoCE
 * @param megabits per second; 0 if unknown
 */
public record Port(
    String adapter, int number, String state, String linkLayer, int megabits, Path folder) {

  /**
   * An entry of a port's table of Global IDs.
   *
   * @param text eight groups of four hexadecimal digits
   * @param type such as {@code RoCE v2}; empty if unknown, as {@code netName} is on InfiniBand
   */
  public record Gid(int index, String text, String type, String netName) {
    public byte[] bytes() {
      return HexFormat.of().parseHex(text.replace(":", ""));
    }

    public boolean isIpv4() {
      return text.startsWith("0000:0000:0000:0000:0000:ffff:");
    }

    /** Whether its packets can cross a router. */
    public boolean isRoutable() {
      return type.endsWith("v2") && !text.startsWith("fe80:");
    }

    /** Such as {@code 3 (10.0.0.1, RoCE v2, eth0)}. */
    @Override
    public String toString() {
      byte[] id = bytes();
      String address =
          isIpv4()
              ? "%s.%s.%s.%s".formatted(id[12] & 255, id[13] & 255, id[14] & 255, id[15] & 255)
              : text;
      return "%s (%s)"
          .formatted(index, StringUtils.stripEnd(String.join(", ", address, type, netName), ", "));
    }
  }

  /** Reads a folder such as {@code /sys/class/infiniband/mlx5_0/ports/1}. */
  public static Port read(Path folder) {
    String gigabits = StringUtils.substringBefore(Sysfs.read(folder, "rate"), ' ');
    return new Port(
        folder.getName(folder.getNameCount() - 3).toString(),
        NumberUtils.toInt(folder.getFileName().toString()),
        StringUtils.substringAfter(Sysfs.read(folder, "state"), ": "),
        Sysfs.read(folder, "link_layer"),
        (int) (NumberUtils.toDouble(gigabits) * 1000),
        folder);
  }

  /** Its name in a topology. As in NCCL's files, the first port goes by the adapter's name. */
  public String netName() {
    return number == 1 ? adapter : toString();
  }

  public boolean isRoce() {
    return linkLayer.equals("Ethernet");
  }

  boolean carriesData() {
    return state.equals("ACTIVE") && (isRoce() || linkLayer.equals("InfiniBand"));
  }

  /** The entries that are in use, by index. */
  public List<Gid> gids() {
    return Sysfs.list(folder.resolve("gids"), "").stream()
        .flatMap(file -> gid(NumberUtils.toInt(file.getFileName().toString(), -1)).stream())
        .sorted(Comparator.comparingInt(Gid::index))
        .toList();
  }

  /** An unused entry is all zeros, or on some adapters a bare link-local prefix. */
  public Optional<Gid> gid(int index) {
    String text = Sysfs.read(folder, "gids/" + index);
    if (!text.matches("(\\p{XDigit}{4}:){7}\\p{XDigit}{4}")
        || text.matches("(fe80|0000)(:0000){7}")) {
      return Optional.empty();
    }
    return Optional.of(
        new Gid(
            index,
            text,
            Sysfs.read(folder, "gid_attrs/types/" + index),
            Sysfs.read(folder, "gid_attrs/ndevs/" + index)));
  }

  /** As {@code MCCL_IB_HCA} spells it. */
  @Override
  public String toString() {
    return adapter + ":" + number;
  }
}

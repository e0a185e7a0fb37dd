package io.jccl.transports.ib;

import io.netty.util.NetUtil;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * One port of an RDMA adapter, with its table of GIDs, the addresses that it can send from.
 *
 * @param folder the port in sysfs, such as {@code /sys/class/infiniband/mlx5_0/ports/1}
 */
public record RdmaPort(Path folder) {

  /**
   * An entry of a port's table of GIDs.
   *
   * @param text eight groups of four hexadecimal digits
   * @param type such as {@code RoCE v2}, or empty if it is unknown
   * @param netName the network interface that has this address, or empty on InfiniBand
   */
  public record Gid(int index, String text, String type, String netName) {
    byte[] bytes() {
      return HexFormat.of().parseHex(text.replace(":", ""));
    }

    boolean isIpv4() {
      return text.startsWith("0000:0000:0000:0000:0000:ffff:");
    }

    /** Returns whether packets from this address can cross a router. */
    boolean isRoutable() {
      return type.endsWith("v2") && !text.startsWith("fe80:");
    }

    /** Returns a text such as {@code 3 (10.0.0.1, RoCE v2, eth0)}. */
    @Override
    public String toString() {
      String address = isIpv4() ? NetUtil.bytesToIpAddress(bytes(), 12, 4) : text;
      return "%s (%s)"
          .formatted(index, StringUtils.stripEnd(String.join(", ", address, type, netName), ", "));
    }
  }

  String adapter() {
    return folder.getName(folder.getNameCount() - 3).toString();
  }

  int number() {
    return NumberUtils.toInt(folder.getFileName().toString());
  }

  /** Returns {@code InfiniBand}, or {@code Ethernet} for RoCE. */
  String linkLayer() {
    return read("link_layer");
  }

  boolean isRoce() {
    return linkLayer().equals("Ethernet");
  }

  /** Returns the entries that are in use, by index. */
  public List<Gid> gids() {
    return Arrays.stream(ArrayUtils.nullToEmpty(folder.resolve("gids").toFile().list()))
        .flatMap(name -> gid(NumberUtils.toInt(name, -1)).stream())
        .sorted(Comparator.comparingInt(Gid::index))
        .toList();
  }

  /** Returns an entry unless it is unused: all zeros or, on some adapters, a link-local prefix. */
  Optional<Gid> gid(int index) {
    String text = read("gids/" + index);
    if (!text.matches("(\\p{XDigit}{4}:){7}\\p{XDigit}{4}")
        || text.matches("(fe80|0000)(:0000){7}")) {
      return Optional.empty();
    }
    return Optional.of(
        new Gid(index, text, read("gid_attrs/types/" + index), read("gid_attrs/ndevs/" + index)));
  }

  /** The kernel refuses to read an attribute that does not apply, which counts as empty here. */
  private String read(String attribute) {
    try {
      return Files.readString(folder.resolve(attribute)).strip();
    } catch (IOException e) {
      return "";
    }
  }

  /** Names the port as {@code MCCL_IB_HCA} spells it. */
  @Override
  public String toString() {
    return adapter() + ":" + number();
  }
}

package io.jccl.internal.topology;

import java.nio.file.Path;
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

  /** Returns the port's name in a topology. As in NCCL's files, port 1 has its adapter's name. */
  public String netName() {
    return number == 1 ? adapter : toString();
  }

  public boolean isRoce() {
    return linkLayer.equals("Ethernet");
  }

  boolean carriesData() {
    return state.equals("ACTIVE") && (isRoce() || linkLayer.equals("InfiniBand"));
  }

  /** Names the port as {@code MCCL_IB_HCA} does. */
  @Override
  public String toString() {
    return adapter + ":" + number;
  }
}

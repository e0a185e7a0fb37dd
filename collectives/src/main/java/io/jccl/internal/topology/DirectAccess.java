package io.jccl.internal.topology;

import io.jccl.internal.settings.PathLevel;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.topology.Device.Kind;
import java.util.List;
import java.util.Optional;

/**
 * Decides where data may bypass host memory: between GPUs (P2P), and between a GPU and a NIC (GPU
 * Direct RDMA). All other data goes through the GPU's CPU.
 */
public record DirectAccess(Topology topology, Settings settings) {
  private static final int FIRST_SM_THAT_READS_WELL = 80;

  /** The greatest distance at which two GPUs use P2P. */
  public PathLevel p2pLevel() {
    if (settings.get(SettingsTable.P2P_DISABLE)) {
      return PathLevel.LOC;
    }
    boolean pairOnAmd =
        topology.all(Kind.GPU).size() <= 2
            && topology.all(Kind.CPU).stream().anyMatch(cpu -> Bandwidths.isAmd(cpu.element));
    return settings.get(SettingsTable.P2P_LEVEL).orElse(pairOnAmd ? PathLevel.SYS : PathLevel.PXB);
  }

  /** The greatest distance at which a GPU and a NIC use GPU Direct RDMA. */
  public PathLevel gdrLevel() {
    return settings.get(SettingsTable.NET_GDR_LEVEL).orElse(PathLevel.PXB);
  }

  public boolean usesP2p(Device gpu, Device other) {
    return !gpu.equals(other) && topology.path(gpu, other).type().compareTo(p2pLevel()) <= 0;
  }

  /**
   * Whether the NIC may write to the GPU's memory. A device without a {@code gdr} attribute is
   * assumed to support GPU Direct RDMA.
   */
  public boolean receivesByGdr(Device gpu, Device nic) {
    return gpu.element.number("gdr", 1) != 0
        && nic.element.number("gdr", 1) != 0
        && topology.path(gpu, nic).type().compareTo(gdrLevel()) <= 0;
  }

  public boolean sendsByGdr(Device gpu, Device nic) {
    return receivesByGdr(gpu, nic)
        && settings.get(SettingsTable.NET_GDR_READ).orElseGet(() -> isGoodToReadFrom(gpu));
  }

  /** An older GPU is slow to read from while its PCI link also carries its peers' traffic. */
  private boolean isGoodToReadFrom(Device gpu) {
    List<Device> gpus = topology.all(Kind.GPU);
    return gpu.element.number("sm", 0) >= FIRST_SM_THAT_READS_WELL
        || gpus.size() == 1
        || gpus.stream().anyMatch(other -> topology.path(gpu, other).type() == PathLevel.NVL);
  }

  /**
   * Returns the path that data takes from a GPU to another or to a NIC: direct, or by way of the
   * CPU.
   */
  public DevicePath path(Device gpu, Device to) {
    boolean direct = to.kind() == Kind.NIC ? receivesByGdr(gpu, to) : usesP2p(gpu, to);
    return direct || gpu.equals(to)
        ? topology.path(gpu, to)
        : topology.path(gpu, gpu.cpu()).then(topology.path(gpu.cpu(), to));
  }

  /**
   * Picks the NIC with the most bandwidth, and then the nearest. Among k equal NICs it takes the
   * GPU's number modulo k, so that GPUs spread over them.
   */
  public Optional<Device> nicOf(Device gpu) {
    List<Device> nics = topology.all(Kind.NIC);
    List<DevicePath> paths = nics.stream().map(nic -> path(gpu, nic)).toList();
    return DevicePath.ranking(paths, gpu.number).stream().findFirst().map(nics::get);
  }
}

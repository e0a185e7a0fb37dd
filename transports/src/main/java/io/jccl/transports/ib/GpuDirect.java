package io.jccl.transports.ib;

import io.jccl.internal.device.Accelerator;
import io.jccl.internal.device.Card;
import io.jccl.internal.log.Log;
import io.jccl.internal.machine.Device;
import io.jccl.internal.machine.DirectAccess;
import io.jccl.internal.machine.Machine;
import io.jccl.internal.machine.Topology;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.presets.Posix;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides whether an adapter reads or writes a GPU's memory itself, and registers it if so. */
final class GpuDirect {
  private final Machine machine;
  private final Domain domain;
  private final Log log;

  GpuDirect(Machine machine, Domain domain, Log log) {
    this.machine = machine;
    this.domain = domain;
    this.log = log;
  }

  /** Null if the bytes must pass through host memory. The caller deregisters the region. */
  @Nullable Region register(Accelerator gpu, long address, long bytes, boolean sends) {
    String way =
        "%s %s %s".formatted(gpu, sends ? "sends through" : "receives through", domain.port);
    if (!isAllowed(gpu.card(), sends)) {
      String why = " in host memory, by their distance, MCCL_NET_GDR_LEVEL and MCCL_NET_GDR_READ";
      log.info(Subsystem.NET, way + why);
      return null;
    }
    Region region = byDmaBuf(gpu, address, bytes);
    if (region != null) {
      log.info(Subsystem.NET, way + " by GPU Direct RDMA, with dma-buf");
      return region;
    }
    try {
      region = domain.register(address, bytes);
      log.info(Subsystem.NET, way + " by GPU Direct RDMA, with peer memory");
    } catch (IOException e) {
      log.advise(
          "%s is staged in host memory, since JCCL %s. GPU Direct RDMA needs dma-buf or the kernel module nvidia-peermem; MCCL_NET_GDR_LEVEL=LOC spares the attempt"
              .formatted(gpu + "'s data", e.getMessage()));
    }
    return region;
  }

  private boolean isAllowed(Card card, boolean sends) {
    Topology topology = machine.topology(domain.settings, List.of(), log::advise);
    DirectAccess access = new DirectAccess(topology, domain.settings);
    Optional<Device> gpu = topology.find(card.busId());
    Optional<Device> nic = topology.find(domain.port.netName());
    // A port that has gone down is no longer in the topology.
    if (gpu.isEmpty() || nic.isEmpty()) {
      return false;
    }
    return sends
        ? access.sendsByGdr(gpu.get(), nic.get())
        : access.receivesByGdr(gpu.get(), nic.get());
  }

  private @Nullable Region byDmaBuf(Accelerator gpu, long address, long bytes) {
    boolean tries = domain.settings.get(SettingsTable.DMABUF_ENABLE) && domain.supportsDmaBuf();
    int fd = tries ? gpu.dmaBuf(address, bytes) : -1;
    if (fd < 0) {
      return null;
    }
    try {
      return domain.registerDmaBuf(fd, address, bytes);
    } catch (IOException e) {
      log.info(Subsystem.NET, "dma-buf is passed over: " + e.getMessage());
      return null;
    } finally {
      // The region holds its own reference.
      Posix.closeDescriptor(fd);
    }
  }
}

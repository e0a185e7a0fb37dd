package io.jccl.transports.ib;

import io.jccl.presets.Posix;
import io.jccl.spi.GpuMemory;
import io.jccl.spi.TransportContext;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Registers a GPU's memory with an adapter, if the adapter may read or write it directly. */
final class GpuDirect {
  private GpuDirect() {}

  /** Returns a region for the caller to deregister, or null if the host must stage the bytes. */
  static @Nullable MemoryRegion register(ProtectionDomain domain, GpuMemory memory, boolean sends) {
    TransportContext context = domain.context;
    String way =
        "%s %s %s"
            .formatted(memory.gpu(), sends ? "sends through" : "receives through", domain.port);
    if (!context.allowsGpuDirect(memory, domain.port.folder(), sends)) {
      String why = " in host memory, by their distance, MCCL_NET_GDR_LEVEL and MCCL_NET_GDR_READ";
      context.info(way + why);
      return null;
    }
    MemoryRegion region = byDmaBuf(domain, memory);
    if (region != null) {
      context.info(way + " by GPU Direct RDMA, with dma-buf");
      return region;
    }
    try {
      region = domain.register(memory.address(), memory.bytes());
      context.info(way + " by GPU Direct RDMA, with peer memory");
    } catch (IOException e) {
      context.warn(
          "%s is staged in host memory, since JCCL %s. GPU Direct RDMA needs dma-buf or the kernel module nvidia-peermem; MCCL_NET_GDR_LEVEL=LOC spares the attempt"
              .formatted(memory.gpu() + "'s data", e.getMessage()));
    }
    return region;
  }

  private static @Nullable MemoryRegion byDmaBuf(ProtectionDomain domain, GpuMemory memory) {
    boolean tries = domain.context.isOn("MCCL_DMABUF_ENABLE") && domain.supportsDmaBuf();
    int fd = tries ? memory.dmaBuf().getAsInt() : -1;
    if (fd < 0) {
      return null;
    }
    try {
      return domain.registerDmaBuf(fd, memory.address(), memory.bytes());
    } catch (IOException e) {
      domain.context.info("dma-buf is passed over: " + e.getMessage());
      return null;
    } finally {
      // The region holds its own reference to the dma-buf.
      Posix.closeDescriptor(fd);
    }
  }
}

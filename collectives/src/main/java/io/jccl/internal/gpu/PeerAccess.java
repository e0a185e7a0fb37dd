package io.jccl.internal.gpu;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Reach;
import io.jccl.internal.gpu.driver.GpuBackend;
import io.jccl.internal.settings.PathLevel;
import io.jccl.internal.topology.Device;
import io.jccl.internal.topology.DirectAccess;
import io.jccl.internal.topology.Machine;
import io.jccl.internal.topology.Topology;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Decides which GPUs of this server may reach each other's memory directly, from what the driver
 * and the topology show to this process.
 */
final class PeerAccess {
  private final HostServices host;
  private final GpuLayout layout;
  private final Topology topology;
  private final DirectAccess access;

  PeerAccess(HostServices host, GpuLayout layout) {
    this.host = host;
    this.layout = layout;
    topology = Machine.local().topology(host.settings(), List.of(), warning -> {});
    access = new DirectAccess(topology, host.settings());
  }

  /** Returns a rank's GPU, or empty if that is hidden from this process. */
  Optional<Accelerator> gpuOf(int rank) {
    String uuid = layout.cardOf(rank).uuid();
    return GpuBackend.current().gpus().stream()
        .filter(gpu -> gpu.card().uuid().equals(uuid))
        .findFirst();
  }

  /** Returns how the driver connects two ranks' different GPUs, or empty unless it shows both. */
  Optional<Reach> reach(int from, int to) {
    return gpuOf(from).flatMap(gpu -> gpuOf(to).map(gpu::reach));
  }

  boolean mayBeDirect(int from, int to) {
    if (!host.layout().sameServer(from, to)) {
      return false;
    }
    if (layout.sameGpu(from, to) || reach(from, to).equals(Optional.of(Reach.NVLINK))) {
      return access.p2pLevel() != PathLevel.LOC;
    }
    // A GPU that is missing from this process's topology counts as being as far away as possible.
    return !reach(from, to).equals(Optional.of(Reach.NONE))
        && deviceOf(from)
            .flatMap(gpu -> deviceOf(to).map(other -> access.usesP2p(gpu, other)))
            .orElse(access.p2pLevel() == PathLevel.SYS);
  }

  private Optional<Device> deviceOf(int rank) {
    return topology.find(layout.cardOf(rank).busId());
  }

  /**
   * Returns why a graph's buffers cannot be registered with this server's ranks, or empty if they
   * can.
   */
  Optional<String> obstacleToRegistering() {
    int[] ranksOfServer =
        IntStream.range(0, layout.size())
            .filter(rank -> host.layout().sameServer(host.rank(), rank))
            .toArray();
    for (int from : ranksOfServer) {
      for (int to : ranksOfServer) {
        String pair = "rank %s and rank %s ".formatted(from, to);
        if (from != to && (layout.sameProcess(from, to) || layout.sameGpu(from, to))) {
          return Optional.of(pair + "share a process or a GPU");
        }
        if (from != to && !mayBeDirect(from, to)) {
          return Optional.of(pair + "have no P2P");
        }
      }
    }
    return Optional.empty();
  }
}

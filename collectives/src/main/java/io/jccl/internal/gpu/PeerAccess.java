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

/** Which ranks of this server may reach each other's memory, as far as this process can tell. */
final class PeerAccess {
  private final HostServices rank;
  private final GpuLayout fleet;
  private final Topology topology;
  private final DirectAccess access;

  PeerAccess(HostServices rank, GpuLayout fleet) {
    this.rank = rank;
    this.fleet = fleet;
    topology = Machine.local().topology(rank.settings(), List.of(), warning -> {});
    access = new DirectAccess(topology, rank.settings());
  }

  /** Empty if it is hidden from this process. */
  Optional<Accelerator> gpuOf(int member) {
    String uuid = fleet.cardOf(member).uuid();
    return GpuBackend.current().gpus().stream()
        .filter(gpu -> gpu.card().uuid().equals(uuid))
        .findFirst();
  }

  /** What the driver says of two different GPUs, if it shows both. */
  Optional<Reach> reach(int from, int to) {
    return gpuOf(from).flatMap(gpu -> gpuOf(to).map(gpu::reach));
  }

  boolean mayBeDirect(int from, int to) {
    if (!rank.layout().sameServer(from, to)) {
      return false;
    }
    if (fleet.sameGpu(from, to) || reach(from, to).equals(Optional.of(Reach.NVLINK))) {
      return access.p2pLevel() != PathLevel.LOC;
    }
    // A GPU that this process cannot place counts as far away.
    return !reach(from, to).equals(Optional.of(Reach.NONE))
        && deviceOf(from)
            .flatMap(gpu -> deviceOf(to).map(other -> access.usesP2p(gpu, other)))
            .orElse(access.p2pLevel() == PathLevel.SYS);
  }

  private Optional<Device> deviceOf(int member) {
    return topology.find(fleet.cardOf(member).busId());
  }

  /** Why a graph's buffers cannot be registered with this server's ranks; empty if they can. */
  Optional<String> obstacleToRegistering() {
    int[] members =
        IntStream.range(0, fleet.size())
            .filter(member -> rank.layout().sameServer(rank.number(), member))
            .toArray();
    for (int from : members) {
      for (int to : members) {
        String pair = "rank %s and rank %s ".formatted(from, to);
        if (from != to && (fleet.sameProcess(from, to) || fleet.sameGpu(from, to))) {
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

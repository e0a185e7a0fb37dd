package io.jccl.internal.tuner;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.Optional;

/**
 * Replaces measured costs by fixed ones for the hardware's class, so that noise changes nothing.
 *
 * <p>The costs measured inside a server depend on where the scheduler puts two threads, and vary
 * severalfold between runs, so they are ignored. Networks really differ by orders of magnitude.
 * They are sorted into a few wide classes, whose bounds lie in the gaps between common hardware.
 */
public final class NominalCosts {
  private static final LinkCost LOOPBACK = new LinkCost(8_000, 4_000, 0.4);

  /** The classes of latency are RDMA, TCP inside a data centre, and anything farther. */
  private static final double MAX_RDMA_NANOS = 3_500;

  private static final double MAX_NEAR_NANOS = 200_000;
  private static final double RDMA_NANOS = 2_000;
  private static final double RDMA_MESSAGE_NANOS = 400;
  private static final double FAR_NANOS = 400_000;

  /** The classes of rate are 1, 10 and 100 Gbit/s. */
  private static final double MAX_SLOW_GBITS = 1.5;

  private static final double MAX_USUAL_GBITS = 70;

  private NominalCosts() {}

  public static CostParameters of(CostParameters measured, Settings settings) {
    return new CostParameters(
        settings.get(SettingsTable.SHM_DISABLE) ? LOOPBACK : LinkCost.MEMORY,
        classOf(measured.betweenServers()),
        classOf(measured.betweenSuperpods()),
        CostParameters.DEFAULT.reduceNanosPerByte(),
        measured.ranksPerCore(),
        Optional.empty());
  }

  private static LinkCost classOf(LinkCost network) {
    double gbits = Byte.SIZE / network.nanosPerByte();
    double nanosPerByte =
        Byte.SIZE / (gbits <= MAX_SLOW_GBITS ? 1.0 : gbits <= MAX_USUAL_GBITS ? 10.0 : 100.0);
    if (network.latencyNanos() <= MAX_RDMA_NANOS) {
      return new LinkCost(RDMA_NANOS, RDMA_MESSAGE_NANOS, nanosPerByte);
    }
    LinkCost tcp = LinkCost.NETWORK;
    double latency = network.latencyNanos() <= MAX_NEAR_NANOS ? tcp.latencyNanos() : FAR_NANOS;
    return new LinkCost(latency, tcp.messageNanos(), nanosPerByte);
  }
}

package io.jccl.internal.gpu;

import static java.util.Objects.requireNonNull;

import io.jccl.internal.collnet.CollNetLink;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.WireTuner;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's {@link GpuConnection}s, by peer and lane. Each begins as an ordinary link, and is made
 * on the thread that opens that link.
 */
final class GpuConnections {
  private final HostServices host;
  private final GpuLayout layout;
  private final GpuConnector connector;
  private final Protocol linkProtocol;
  private final boolean sharesBuffersInGraphs;
  private final AtomicReferenceArray<@Nullable GpuConnection> opened;

  /** Whether the batch that is being launched goes into a CUDA graph. */
  boolean captured;

  /**
   * These are the buffers that the batch being captured lets its peers read in place. It is null
   * unless the batch goes into a graph that may register buffers.
   */
  @Nullable GraphRegistrations registrations;

  GpuConnections(HostServices host, GpuLayout layout, GpuConnector connector) {
    Settings settings = host.settings();
    this.host = host;
    this.layout = layout;
    this.connector = connector;
    linkProtocol = WireTuner.bulkProtocol(settings);
    sharesBuffersInGraphs =
        settings.get(SettingsTable.NET_SHARED_BUFFERS)
            && settings.isGiven(SettingsTable.NET_SHARED_BUFFERS);
    opened = new AtomicReferenceArray<>(indexOf(layout.size(), 0));
  }

  private static int indexOf(int peer, int lane) {
    return (peer - Wire.NETWORK) * LinkIds.LANES + lane;
  }

  /**
   * Starts to open the connection on first use, and returns null until it is open.
   *
   * @param wanted a schedule's lane, or {@link LinkIds#USER_MESSAGES} for sends and receives
   */
  @Nullable GpuConnection poll(int peer, int wanted) {
    int lane = wanted;
    if (wanted == LinkIds.USER_MESSAGES) {
      boolean needsOwnBuffers =
          captured && !sharesBuffersInGraphs && !host.layout().sameServer(host.rank(), peer);
      lane = needsOwnBuffers ? LinkIds.CAPTURED_MESSAGE_LANE : LinkIds.MESSAGE_LANE;
    }
    GpuConnection connection = opened.get(indexOf(peer, lane));
    if (connection == null && peer == Wire.NETWORK) {
      Link link = requireNonNull(host.links().poll(peer, LinkIds.onDevice(lane, Protocol.SIMPLE)));
      opened.set(indexOf(peer, lane), connector.connect((CollNetLink) link));
    } else if (connection == null) {
      host.links().poll(peer, LinkIds.onDevice(lane, linkProtocol));
    }
    return connection;
  }

  void add(Pairing pairing, Link link) throws IOException {
    GpuConnection connection = connector.connect(pairing, link);
    host.log()
        .info(
            Subsystem.INIT,
            "GPU connection to rank %s by %s, in %s"
                .formatted(pairing.peer(), connection.path(), connection.protocols()));
    opened.set(indexOf(pairing.peer(), LinkIds.lane(pairing.lane())), connection);
  }

  /**
   * Returns what to add to a source's address to get its address in the peer, which then reads it
   * in place, or {@link IpcMappings#NO_ZERO_COPY}. Apart from the buffers that a graph registers, a
   * peer reads in place only if it is on the same GPU, because between two GPUs a remote write is
   * faster than a remote read.
   */
  long zeroCopyShift(
      GpuConnection connection, @Nullable Region region, long callBytes, boolean usesCollNet) {

    IpcMappings mappings = connection.mappings();
    if (mappings != null && region != null && usesCollNet && registrations != null) {
      return registrations.shiftOf(mappings, region.span().address());
    }
    if (connection.protocolFor(callBytes) != Protocol.SIMPLE) {
      return IpcMappings.NO_ZERO_COPY;
    }
    var allocation = region == null ? null : region.allocation();
    if (mappings != null && allocation != null && layout.sameGpu(host.rank(), connection.peer())) {
      return mappings.shiftOf(allocation);
    }
    return connection.staysOnDevice() ? 0 : IpcMappings.NO_ZERO_COPY;
  }

  List<String> pathsInUse() {
    return IntStream.range(0, opened.length())
        .mapToObj(opened::get)
        .filter(Objects::nonNull)
        .map(GpuConnection::path)
        .distinct()
        .sorted()
        .map(String::valueOf)
        .toList();
  }
}

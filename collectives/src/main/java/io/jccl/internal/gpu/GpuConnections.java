package io.jccl.internal.gpu;

import static java.util.Objects.requireNonNull;

import io.jccl.internal.collnet.CollNetLink;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.engine.PointToPointCall;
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

/** A rank's connections. Each opens with a link of its own, on that link's thread. */
final class GpuConnections {
  private final HostServices rank;
  private final GpuLayout fleet;
  private final GpuConnector connector;
  private final Protocol linkProtocol;
  private final boolean sharesBuffersInGraphs;
  private final AtomicReferenceArray<@Nullable GpuConnection> opened;

  /** Whether the batch at hand goes into a graph. */
  boolean captured;

  /** Where that batch may register its buffers. */
  @Nullable GraphRegistrations registrations;

  GpuConnections(HostServices rank, GpuLayout fleet, GpuConnector connector) {
    Settings settings = rank.settings();
    this.rank = rank;
    this.fleet = fleet;
    this.connector = connector;
    linkProtocol = WireTuner.bulkProtocol(settings);
    sharesBuffersInGraphs =
        settings.get(SettingsTable.NET_SHARED_BUFFERS)
            && !settings.origin(SettingsTable.NET_SHARED_BUFFERS).equals(Settings.DEFAULT_ORIGIN);
    opened = new AtomicReferenceArray<>(indexOf(fleet.size(), 0));
  }

  private static int indexOf(int peer, int use) {
    return (peer - Wire.NETWORK) * LinkIds.USES + use;
  }

  /** Starts to open the connection on first use, and returns null until it is open. */
  @Nullable GpuConnection poll(int peer, int lane) {
    int use = lane;
    if (lane == PointToPointCall.USER_LINK) {
      boolean apart =
          captured && !sharesBuffersInGraphs && !rank.layout().sameServer(rank.number(), peer);
      use = apart ? LinkIds.CAPTURED_MESSAGES : LinkIds.MESSAGES;
    }
    GpuConnection connection = opened.get(indexOf(peer, use));
    if (connection == null && peer == Wire.NETWORK) {
      Link link = requireNonNull(rank.links().poll(peer, LinkIds.onDevice(use, Protocol.SIMPLE)));
      opened.set(indexOf(peer, use), connector.connect((CollNetLink) link));
    } else if (connection == null) {
      rank.links().poll(peer, LinkIds.onDevice(use, linkProtocol));
    }
    return connection;
  }

  void add(Pairing pairing, Link link) throws IOException {
    GpuConnection connection = connector.connect(pairing, link);
    rank.log()
        .info(
            Subsystem.INIT,
            "GPU connection to rank %s by %s, in %s"
                .formatted(pairing.peer(), connection.path(), connection.protocols()));
    opened.set(indexOf(pairing.peer(), LinkIds.use(pairing.lane())), connection);
  }

  /** Unless told to, only within a GPU: between two, a write is faster than a read. */
  long loanShift(
      GpuConnection connection, @Nullable Region region, long callBytes, boolean usesCollNet) {

    IpcMappings loans = connection.loans();
    if (loans != null && region != null && usesCollNet && registrations != null) {
      return registrations.shiftOf(loans, region.span().address());
    }
    if (connection.protocolFor(callBytes) != Protocol.SIMPLE) {
      return IpcMappings.NO_LOAN;
    }
    var allocation = region == null ? null : region.allocation();
    if (loans != null && allocation != null && fleet.sameGpu(rank.number(), connection.peer())) {
      return loans.shiftOf(allocation);
    }
    return connection.staysOnDevice() ? 0 : IpcMappings.NO_LOAN;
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

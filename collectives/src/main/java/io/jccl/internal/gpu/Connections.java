package io.jccl.internal.gpu;

import static java.util.Objects.requireNonNull;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.engine.DeviceWires;
import io.jccl.internal.engine.Lanes;
import io.jccl.internal.engine.Message;
import io.jccl.internal.engine.ReducingLink;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Place.Wire;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.WiringTuner;
import io.jccl.spi.Link;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A rank's connections. Each opens with a link of its own, on that link's thread. */
final class Connections implements DeviceWires {
  private final Rank rank;
  private final Fleet fleet;
  private final Connector connector;
  private final Protocol linkProtocol;
  private final boolean sharesBuffersInGraphs;
  private final AtomicReferenceArray<@Nullable Connection> opened;

  /** Whether the batch at hand goes into a graph. */
  boolean captured;

  /** Where that batch may register its buffers. */
  @Nullable Registrations registrations;

  Connections(Rank rank, Fleet fleet, Connector connector) {
    Settings settings = rank.settings();
    this.rank = rank;
    this.fleet = fleet;
    this.connector = connector;
    linkProtocol = WiringTuner.bulkProtocol(settings);
    sharesBuffersInGraphs =
        settings.get(SettingsTable.NET_SHARED_BUFFERS)
            && !settings.origin(SettingsTable.NET_SHARED_BUFFERS).equals(Settings.DEFAULT_ORIGIN);
    opened = new AtomicReferenceArray<>(indexOf(fleet.size(), 0));
  }

  private static int indexOf(int peer, int use) {
    return (peer - Wire.NETWORK) * Lanes.USES + use;
  }

  @Override
  public @Nullable End poll(int peer, int lane) {
    int use = lane;
    if (lane == Message.LANE) {
      boolean apart =
          captured && !sharesBuffersInGraphs && !rank.layout().sameServer(rank.number(), peer);
      use = apart ? Lanes.CAPTURED_MESSAGES : Lanes.MESSAGES;
    }
    Connection connection = opened.get(indexOf(peer, use));
    if (connection == null && peer == Wire.NETWORK) {
      Link link = requireNonNull(rank.links().poll(peer, Lanes.onDevice(use, Protocol.SIMPLE)));
      opened.set(indexOf(peer, use), connector.connect((ReducingLink) link));
    } else if (connection == null) {
      rank.links().poll(peer, Lanes.onDevice(use, linkProtocol));
    }
    return connection;
  }

  void add(InternalPairing pairing, Link link) throws IOException {
    Connection connection = connector.connect(pairing, link);
    rank.log()
        .info(
            Subsystem.INIT,
            "GPU connection to rank %s by %s, in %s"
                .formatted(pairing.peer(), connection.path(), connection.protocols()));
    opened.set(indexOf(pairing.peer(), Lanes.use(pairing.lane())), connection);
  }

  /** Unless told to, only within a GPU: between two, a write is faster than a read. */
  @Override
  public long loanShift(End end, @Nullable Region region, long callBytes, boolean usesCollNet) {
    Connection connection = (Connection) end;
    Loans loans = connection.loans();
    if (loans != null && region != null && usesCollNet && registrations != null) {
      return registrations.shiftOf(loans, region.span().address());
    }
    if (connection.protocolFor(callBytes) != Protocol.SIMPLE) {
      return NO_LOAN;
    }
    var allocation = region == null ? null : region.allocation();
    if (loans != null && allocation != null && fleet.sameGpu(rank.number(), end.peer())) {
      return loans.shiftOf(allocation);
    }
    return connection.staysOnDevice() ? 0 : NO_LOAN;
  }

  List<String> pathsInUse() {
    return IntStream.range(0, opened.length())
        .mapToObj(opened::get)
        .filter(Objects::nonNull)
        .map(Connection::path)
        .distinct()
        .sorted()
        .map(String::valueOf)
        .toList();
  }

  @Override
  public int channelsFor(long callBytes) {
    return fleet.channelsFor(callBytes);
  }

  @Override
  public long pieceBytes() {
    return fleet.pieceBytes;
  }
}

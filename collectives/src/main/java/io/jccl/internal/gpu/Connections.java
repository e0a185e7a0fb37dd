package io.jccl.internal.gpu;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.engine.DeviceWires;
import io.jccl.internal.engine.Lanes;
import io.jccl.internal.engine.Message;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.WiringTuner;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A rank's connections. Each opens with a link of its own, on that link's thread. */
final class Connections implements DeviceWires {
  private final Rank rank;
  private final Fleet fleet;
  private final Protocol linkProtocol;
  private final boolean sharesBuffersInGraphs;
  private final AtomicReferenceArray<@Nullable Connection> opened;

  /** Whether the batch at hand goes into a graph. */
  boolean captured;

  Connections(Rank rank, Fleet fleet) {
    Settings settings = rank.settings();
    this.rank = rank;
    this.fleet = fleet;
    linkProtocol = WiringTuner.bulkProtocol(settings);
    sharesBuffersInGraphs =
        !settings.origin(SettingsTable.NET_SHARED_BUFFERS).equals(Settings.DEFAULT_ORIGIN);
    opened = new AtomicReferenceArray<>(fleet.size() * Lanes.USES);
  }

  @Override
  public @Nullable End poll(int peer, int lane) {
    int use = lane;
    if (lane == Message.LANE) {
      boolean apart =
          captured && !sharesBuffersInGraphs && !rank.layout().sameServer(rank.number(), peer);
      use = apart ? Lanes.CAPTURED_MESSAGES : Lanes.MESSAGES;
    }
    Connection connection = opened.get(peer * Lanes.USES + use);
    if (connection == null) {
      rank.links().poll(peer, Lanes.onDevice(use, linkProtocol));
    }
    return connection;
  }

  void add(InternalPairing pairing, Connection connection) {
    rank.log()
        .info(
            Subsystem.INIT,
            "GPU connection to rank %s by %s, in %s"
                .formatted(pairing.peer(), connection.path(), connection.protocols()));
    opened.set(pairing.peer() * Lanes.USES + Lanes.use(pairing.lane()), connection);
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

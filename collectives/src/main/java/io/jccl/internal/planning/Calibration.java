package io.jccl.internal.planning;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.HostEngine;
import io.jccl.internal.log.Log;
import io.jccl.internal.membership.ArrayReducer;
import io.jccl.internal.membership.Membership;
import io.jccl.internal.membership.Roster;
import io.jccl.internal.memory.Arithmetic;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.CostParameters;
import io.jccl.internal.tuner.LinkCost;
import io.jccl.internal.tuner.WireTuner;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the latencies and bandwidths with which the tuner prices algorithms, and makes them equal
 * on all ranks. For each kind of link, one pair of ranks measures while the others wait, unless any
 * rank's process remembers the result from an earlier communicator.
 */
public final class Calibration {
  /**
   * Earlier measurements, keyed by the hosts of the pair and the settings that shape their link.
   */
  private static final Map<List<Object>, LinkCost> REMEMBERED = new ConcurrentHashMap<>();

  private static final int VALUES_PER_LINK = 4;

  private record Pair(int lower, int higher) {}

  private final Membership membership;
  private final Log log;
  private final HostEngine engine;
  private final ArrayReducer reducer;
  private final Layout layout;

  /**
   * The ranks sorted by host name, so that a job with its ranks in another order picks the same
   * hosts.
   */
  private final List<Integer> ranksByHost;

  public Calibration(Membership membership, HostEngine engine, ArrayReducer reducer) {
    this.membership = membership;
    this.log = membership.log();
    this.engine = engine;
    this.reducer = reducer;
    this.layout = membership.roster().layout();
    this.ranksByHost =
        IntStream.range(0, layout.ranks())
            .boxed()
            .sorted(Comparator.comparing(membership.roster()::hostOf))
            .toList();
  }

  /** Returns the costs. It is a collective, so all ranks must call it. */
  public CostParameters run() {
    List<Optional<Pair>> pairs = List.of(insideServer(), betweenServers(), betweenSuperpods());
    // Zero stands for unknown, so the maximum over the ranks spreads whatever any of them knows.
    double[] values = new double[pairs.size() * VALUES_PER_LINK + 2];
    int reduceAt = values.length - 2;
    int ranksPerCoreAt = values.length - 1;
    values[reduceAt] = Arithmetic.reduceNanosPerByte();
    values[ranksPerCoreAt] = membership.roster().ranksPerCore(membership.rank());
    for (int kind = 0; kind < pairs.size(); kind++) {
      int at = kind * VALUES_PER_LINK;
      Optional<LinkCost> known = pairs.get(kind).map(this::keyOf).map(REMEMBERED::get);
      known.ifPresent(link -> put(link, values, at));
    }
    takeMaximum(values);
    LinkCost inside = costOf("inside a server", pairs.get(0), values, 0, LinkCost.MEMORY);
    LinkCost servers = costOf("between servers", pairs.get(1), values, 1, LinkCost.NETWORK);
    LinkCost superpods = costOf("between superpods", pairs.get(2), values, 2, servers);
    return new CostParameters(
        inside, servers, superpods, values[reduceAt], values[ranksPerCoreAt], Optional.empty());
  }

  private LinkCost costOf(
      String name, Optional<Pair> found, double[] values, int kind, LinkCost ifNoPair) {
    if (found.isEmpty()) {
      return ifNoPair;
    }
    Pair pair = found.get();
    int at = kind * VALUES_PER_LINK;
    boolean measures = values[at] == 0;
    if (measures) {
      int rank = membership.rank();
      if (rank == pair.lower() || rank == pair.higher()) {
        try (LinkProbe probe =
            new LinkProbe(
                engine,
                rank,
                pair.lower() + pair.higher() - rank,
                WireTuner.bulkProtocol(membership.settings()))) {
          LinkCost measured = probe.measure();
          if (rank == pair.lower()) {
            put(measured, values, at);
          }
        }
      }
      takeMaximum(values);
    }
    LinkCost link = new LinkCost(values[at], values[at + 1], values[at + 2], values[at + 3]);
    REMEMBERED.put(keyOf(pair), link);

    log.info(
        Subsystem.TUNING,
        String.format(
            Locale.ROOT,
            "%s, as %s: latency %.1f us, %.1f us a message, %.4g Gbit/s",
            name,
            measures ? "measured" : "remembered",
            link.latencyNanos() / 1e3,
            link.messageNanos() / 1e3,
            Byte.SIZE / link.nanosPerByte()));
    return link;
  }

  private static void put(LinkCost link, double[] values, int at) {
    values[at] = link.latencyNanos();
    values[at + 1] = link.messageNanos();
    values[at + 2] = link.nanosPerByte();
    values[at + 3] = link.burstNanosPerByte();
  }

  private void takeMaximum(double[] values) {
    reducer.allReduceArray(values, ElementType.FLOAT64, values.length, ReduceOp.MAX);
  }

  private Optional<Pair> insideServer() {
    return ranksByHost.stream()
        .filter(rank -> layout.serverSize(rank) > 1)
        .findFirst()
        .flatMap(rank -> partnerOf(rank, other -> other != rank && layout.sameServer(rank, other)));
  }

  private Optional<Pair> betweenServers() {
    List<Integer> sizes = layout.superpodSizes();
    return ranksByHost.stream()
        .filter(rank -> sizes.get(layout.superpodOf(rank)) > 1)
        .findFirst()
        .flatMap(
            rank ->
                partnerOf(
                    rank, other -> !layout.sameServer(rank, other) && sameSuperpod(rank, other)));
  }

  private Optional<Pair> betweenSuperpods() {
    int rank = ranksByHost.get(0);
    return partnerOf(rank, other -> !sameSuperpod(rank, other));
  }

  private boolean sameSuperpod(int rank, int other) {
    return layout.superpodOf(rank) == layout.superpodOf(other);
  }

  /**
   * Picks the rank to measure with. It prefers one in another process, because that link is the
   * slower kind where a server has both.
   */
  private Optional<Pair> partnerOf(int rank, IntPredicate fits) {
    return ranksByHost.stream()
        .filter(fits::test)
        .min(Comparator.comparing(other -> membership.roster().sameProcess(rank, other)))
        .map(other -> new Pair(Math.min(rank, other), Math.max(rank, other)));
  }

  private List<Object> keyOf(Pair pair) {
    Roster roster = membership.roster();
    return List.of(
        Stream.of(pair.lower(), pair.higher()).map(roster::hostOf).sorted().toList(),
        roster.sameProcess(pair.lower(), pair.higher()),
        membership.settings().get(SettingsTable.P2P_DISABLE),
        membership.settings().get(SettingsTable.SHM_DISABLE),
        membership.settings().get(SettingsTable.BUFFSIZE),
        membership.settings().get(SettingsTable.HCCL_BUFFSIZE),
        membership.settings().get(SettingsTable.SOCKET_IFNAME),
        membership.settings().get(SettingsTable.HCCL_IF_IP),
        membership.settings().get(SettingsTable.HCCL_SOCKET_IFNAME),
        membership.settings().get(SettingsTable.SOCKET_NTHREADS),
        membership.settings().get(SettingsTable.NSOCKS_PERTHREAD),
        membership.settings().get(SettingsTable.NET),
        membership.settings().get(SettingsTable.IB_DISABLE),
        membership.settings().get(SettingsTable.IB_HCA),
        membership.settings().get(SettingsTable.TLS),
        WireTuner.bulkProtocol(membership.settings()));
  }
}

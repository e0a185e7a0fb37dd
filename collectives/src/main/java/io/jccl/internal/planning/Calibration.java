package io.jccl.internal.planning;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.HostEngine;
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
 * Finds the figures that the tuner prices with, the same on every rank. For each kind of link one
 * pair of ranks measures while the others wait, unless any rank's process remembers the result.
 */
public final class Calibration {
  /** By the hosts of the pair and the settings that shape their link. */
  private static final Map<List<Object>, LinkCost> REMEMBERED = new ConcurrentHashMap<>();

  private static final int WORDS_PER_LINK = 4;

  private record Pair(int lower, int higher) {}

  private final Membership membership;
  private final HostEngine engine;
  private final ArrayReducer reducer;
  private final Layout layout;

  /** By host name, so that a job with its ranks in another order picks the same hosts. */
  private final List<Integer> ranksByHost;

  public Calibration(Membership membership, HostEngine engine, ArrayReducer reducer) {
    this.membership = membership;
    this.engine = engine;
    this.reducer = reducer;
    this.layout = membership.roster().layout();
    this.ranksByHost =
        IntStream.range(0, layout.ranks())
            .boxed()
            .sorted(Comparator.comparing(membership.roster()::hostOf))
            .toList();
  }

  public CostParameters run() {
    List<Optional<Pair>> pairs = List.of(insideServer(), betweenServers(), betweenSuperpods());
    // Zero stands for unknown, so the maximum over the ranks spreads whatever any of them knows.
    double[] words = new double[pairs.size() * WORDS_PER_LINK + 2];
    int reduceAt = words.length - 2;
    int crowdAt = words.length - 1;
    words[reduceAt] = Arithmetic.reduceNanosPerByte();
    words[crowdAt] =
        (double) membership.roster().ranksOnMachineOf(membership.rank())
            / Runtime.getRuntime().availableProcessors();
    for (int kind = 0; kind < pairs.size(); kind++) {
      int at = kind * WORDS_PER_LINK;
      pairs.get(kind).map(this::keyOf).map(REMEMBERED::get).ifPresent(link -> put(link, words, at));
    }
    share(words);
    LinkCost inside = figuresOf("inside a server", pairs.get(0), words, 0, LinkCost.MEMORY);
    LinkCost servers = figuresOf("between servers", pairs.get(1), words, 1, LinkCost.NETWORK);
    LinkCost superpods = figuresOf("between superpods", pairs.get(2), words, 2, servers);
    return new CostParameters(inside, servers, superpods, words[reduceAt], words[crowdAt]);
  }

  private LinkCost figuresOf(
      String name, Optional<Pair> found, double[] words, int kind, LinkCost ifNoPair) {
    if (found.isEmpty()) {
      return ifNoPair;
    }
    Pair pair = found.get();
    int at = kind * WORDS_PER_LINK;
    boolean measures = words[at] == 0;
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
            put(measured, words, at);
          }
        }
      }
      share(words);
    }
    LinkCost link = new LinkCost(words[at], words[at + 1], words[at + 2], words[at + 3]);
    REMEMBERED.put(keyOf(pair), link);

    membership
        .log()
        .info(
            Subsystem.TUNING,
            String.format(
                Locale.ROOT,
                "%s, as %s: latency %.1f us, %.1f us a message, %.2f GB/s",
                name,
                measures ? "measured" : "remembered",
                link.latencyNanos() / 1e3,
                link.messageNanos() / 1e3,
                1 / link.nanosPerByte()));
    return link;
  }

  private static void put(LinkCost link, double[] words, int at) {
    words[at] = link.latencyNanos();
    words[at + 1] = link.messageNanos();
    words[at + 2] = link.nanosPerByte();
    words[at + 3] = link.burstNanosPerByte();
  }

  private void share(double[] words) {
    reducer.allReduceArray(words, ElementType.FLOAT64, words.length, ReduceOp.MAX);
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

  /** Prefers another process, whose link is the slower kind where a server has both. */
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
        WireTuner.bulkProtocol(membership.settings()));
  }
}

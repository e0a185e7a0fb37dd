package io.jccl.internal.tuner;

import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Picks the protocol and the channels for an algorithm's estimate, among those that are allowed.
 */
public final class WireTuner {
  private final Figures figures;
  private final int rails;
  private final List<WireOptions> candidates;

  /** {@code rails} is how many NICs a rank can use at once. */
  public WireTuner(Figures figures, int rails, Settings settings) {
    int most = settings.get(SettingsTable.MAX_NCHANNELS).orElse(SettingsTable.MOST_CHANNELS);
    int least = Math.min(most, Math.max(1, settings.get(SettingsTable.MIN_NCHANNELS).orElse(1)));
    int useful = Math.max(least, Math.min(most, rails));
    this.figures = figures;
    this.rails = rails;
    this.candidates =
        settings.get(SettingsTable.PROTO).protocols().stream()
            .sorted()
            .flatMap(
                protocol ->
                    IntStream.rangeClosed(least, useful)
                        .mapToObj(count -> new WireOptions(protocol, count)))
            .toList();
  }

  /** The protocol of sends and receives, whose sizes no tuner sees. */
  public static Protocol bulkProtocol(Settings settings) {
    return settings.get(SettingsTable.PROTO).protocols().stream()
        .min(Comparator.comparingDouble(protocol -> Cost.of(protocol).wireBytesPerByte()))
        .orElseThrow();
  }

  /** The figures to price algorithms with: a server's links count as one, with all rails in use. */
  public Figures withAllRails() {
    int used = Math.min(rails, candidates.get(candidates.size() - 1).channels());
    return new Figures(
        figures.insideServer(),
        widened(figures.betweenServers(), used),
        widened(figures.betweenSuperpods(), used),
        figures.reduceNanosPerByte(),
        figures.ranksPerCore(),
        figures.inNetwork());
  }

  private static LinkFigures widened(LinkFigures link, int rails) {
    return new LinkFigures(
        link.latencyNanos(),
        link.messageNanos(),
        link.nanosPerByte() / rails,
        link.burstNanosPerByte() / rails);
  }

  public WireOptions choose(Estimate estimate) {
    if (estimate.choice().usesCollNet()) {
      // Its lanes are its channels, and a network reduces plain elements, not lines with flags.
      return new WireOptions(Protocol.SIMPLE, 1);
    }
    return candidates.stream()
        .min(Comparator.comparingDouble(wiring -> nanos(estimate, wiring)))
        .orElseThrow();
  }

  /** Only the part of the time that depends on the wiring. */
  private double nanos(Estimate estimate, WireOptions wiring) {
    Cost cost = Cost.of(wiring.protocol());
    LinkFigures link =
        estimate.networkBytes() > 0 ? figures.betweenServers() : figures.insideServer();
    double messages = (double) estimate.steps() * wiring.channels();
    double networkBytes = estimate.networkBytes() * cost.wireBytesPerByte();
    return messages * (link.messageNanos() + cost.messageNanos())
        + estimate.rankBytes() * cost.packingNanosPerByte()
        + networkBytes * link.nanosPerByte() / Math.min(rails, wiring.channels());
  }

  /** What a protocol adds to Simple; docs/performance.md has the measurements behind these. */
  private record Cost(double messageNanos, double packingNanosPerByte, double wireBytesPerByte) {
    static Cost of(Protocol protocol) {
      return switch (protocol) {
        case SIMPLE -> new Cost(0, 0, 1);
        case LL -> new Cost(400, 4.0, 2);
        case LL128 -> new Cost(150, 0.7, 128.0 / 120);
      };
    }
  }
}

package io.jccl.internal.tuner;

import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Picks the protocol (Simple, LL or LL128) and the number of channels for a chosen algorithm. */
public final class WireTuner {
  private final CostParameters costs;
  private final int rails;
  private final List<WireOptions> candidates;

  /** {@code rails} is how many NICs a rank can use at once. */
  public WireTuner(CostParameters costs, int rails, Settings settings) {
    int most = settings.get(SettingsTable.MAX_NCHANNELS).orElse(SettingsTable.MAX_CHANNELS);
    int least = Math.min(most, Math.max(1, settings.get(SettingsTable.MIN_NCHANNELS).orElse(1)));
    int useful = Math.max(least, Math.min(most, rails));
    this.costs = costs;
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

  /**
   * Returns the allowed protocol with the least overhead per byte. Sends and receives use it, since
   * the tuner does not see their sizes.
   */
  public static Protocol bulkProtocol(Settings settings) {
    return settings.get(SettingsTable.PROTO).protocols().stream()
        .min(Comparator.comparingDouble(protocol -> Cost.of(protocol).wireBytesPerByte()))
        .orElseThrow();
  }

  /**
   * Returns the costs to price algorithms with, in which a server's NICs count as one wider link.
   */
  public CostParameters withAllRails() {
    int used = Math.min(rails, candidates.get(candidates.size() - 1).channels());
    return new CostParameters(
        costs.insideServer(),
        widened(costs.betweenServers(), used),
        widened(costs.betweenSuperpods(), used),
        costs.reduceNanosPerByte(),
        costs.ranksPerCore(),
        costs.inNetwork());
  }

  private static LinkCost widened(LinkCost link, int rails) {
    return new LinkCost(
        link.latencyNanos(),
        link.messageNanos(),
        link.nanosPerByte() / rails,
        link.burstNanosPerByte() / rails);
  }

  public WireOptions choose(Estimate estimate) {
    if (estimate.choice().usesCollNet()) {
      // CollNet has lanes in the place of channels, and a network can reduce only plain elements,
      // not the flagged lines of LL and LL128.
      return new WireOptions(Protocol.SIMPLE, 1);
    }
    return candidates.stream()
        .min(Comparator.comparingDouble(options -> nanos(estimate, options)))
        .orElseThrow();
  }

  /** Returns only the part of a call's time that depends on the protocol and the channels. */
  private double nanos(Estimate estimate, WireOptions options) {
    Cost cost = Cost.of(options.protocol());
    LinkCost link = estimate.networkBytes() > 0 ? costs.betweenServers() : costs.insideServer();
    double messages = (double) estimate.steps() * options.channels();
    double networkBytes = estimate.networkBytes() * cost.wireBytesPerByte();
    return messages * (link.messageNanos() + cost.messageNanos())
        + estimate.rankBytes() * cost.packingNanosPerByte()
        + networkBytes * link.nanosPerByte() / Math.min(rails, options.channels());
  }

  /** The measured costs that a protocol adds to those of Simple. */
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

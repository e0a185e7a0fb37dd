package io.jccl.internal.tuner;

/**
 * The costs of one kind of link to a rank that uses it.
 *
 * @param latencyNanos the time from sending a tiny message until the peer has it
 * @param messageNanos the part of the latency during which the rank is busy. A rank pays it once
 *     for each peer.
 * @param nanosPerByte the inverse of the rate of large messages, in both directions at once
 * @param burstNanosPerByte the same for one chunk on a link that has been idle. A traffic shaper
 *     lets that through faster than sustained traffic.
 */
public record LinkCost(
    double latencyNanos, double messageNanos, double nanosPerByte, double burstNanosPerByte) {
  public static final LinkCost MEMORY = new LinkCost(400, 100, 0.1);
  public static final LinkCost NETWORK = new LinkCost(25_000, 5_000, 0.8);
  public static final LinkCost FAR_NETWORK = new LinkCost(50_000, 5_000, 1.6);

  /** Describes a link that is no faster in a burst. */
  public LinkCost(double latencyNanos, double messageNanos, double nanosPerByte) {
    this(latencyNanos, messageNanos, nanosPerByte, nanosPerByte);
  }
}

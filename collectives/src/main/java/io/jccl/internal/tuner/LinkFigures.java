package io.jccl.internal.tuner;

/**
 * The costs of one kind of link to a rank that uses it.
 *
 * @param latencyNanos the time from sending a tiny message until the peer has it
 * @param messageNanos the part of the latency that occupies the rank, which so pays it per peer
 * @param nanosPerByte the inverse of the rate of large messages, in both directions at once
 * @param burstNanosPerByte the same for one chunk on a link that has been idle. A traffic shaper
 *     lets that through faster than sustained traffic.
 */
public record LinkFigures(
    double latencyNanos, double messageNanos, double nanosPerByte, double burstNanosPerByte) {
  public static final LinkFigures MEMORY = new LinkFigures(400, 100, 0.1);
  public static final LinkFigures NETWORK = new LinkFigures(25_000, 5_000, 0.8);
  public static final LinkFigures FAR_NETWORK = new LinkFigures(50_000, 5_000, 1.6);

  /** Describes a link that is no faster in a burst. */
  public LinkFigures(double latencyNanos, double messageNanos, double nanosPerByte) {
    this(latencyNanos, messageNanos, nanosPerByte, nanosPerByte);
  }
}

package io.jccl.internal.tuner;

/**
 * What one kind of link costs a rank.
 *
 * @param latencyNanos from sending a tiny message to the peer having it
 * @param messageNanos the part of that which the rank spends itself, and so pays per peer
 * @param nanosPerByte for large messages, in both directions at once
 * @param burstNanosPerByte for one chunk on a rested link, which a traffic shaper lets through
 *     faster than it allows for long
 */
public record LinkFigures(
    double latencyNanos, double messageNanos, double nanosPerByte, double burstNanosPerByte) {
  public static final LinkFigures MEMORY = new LinkFigures(400, 100, 0.1);
  public static final LinkFigures NETWORK = new LinkFigures(25_000, 5_000, 0.8);
  public static final LinkFigures FAR_NETWORK = new LinkFigures(50_000, 5_000, 1.6);

  /** A link that is no faster in a burst. */
  public LinkFigures(double latencyNanos, double messageNanos, double nanosPerByte) {
    this(latencyNanos, messageNanos, nanosPerByte, nanosPerByte);
  }
}

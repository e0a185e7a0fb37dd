package io.jccl.internal.tuner;

import java.util.Optional;

/**
 * All that the cost model knows of the hardware. Every rank of a communicator has the same. Each
 * kind of link is described as one pair of ranks finds it while the others are idle.
 *
 * @param ranksPerCore on the most crowded machine; up to 1, no rank waits for a core
 * @param inNetwork the link to a network that reduces, if there is one; a reduction goes there and
 *     back
 */
public record Figures(
    LinkFigures insideServer,
    LinkFigures betweenServers,
    LinkFigures betweenSuperpods,
    double reduceNanosPerByte,
    double ranksPerCore,
    Optional<LinkFigures> inNetwork) {

  /** Shared memory, 10 Gbit/s between servers, and half of that between superpods. */
  public static final Figures DEFAULT =
      new Figures(LinkFigures.MEMORY, LinkFigures.NETWORK, LinkFigures.FAR_NETWORK, 0.05);

  /** With a network that does not reduce. */
  public Figures(
      LinkFigures insideServer,
      LinkFigures betweenServers,
      LinkFigures betweenSuperpods,
      double reduceNanosPerByte,
      double ranksPerCore) {
    this(
        insideServer,
        betweenServers,
        betweenSuperpods,
        reduceNanosPerByte,
        ranksPerCore,
        Optional.empty());
  }

  /** With a core for each rank, too. */
  public Figures(
      LinkFigures insideServer,
      LinkFigures betweenServers,
      LinkFigures betweenSuperpods,
      double reduceNanosPerByte) {
    this(insideServer, betweenServers, betweenSuperpods, reduceNanosPerByte, 1);
  }

  public Figures reducingIn(LinkFigures network) {
    return new Figures(
        insideServer,
        betweenServers,
        betweenSuperpods,
        reduceNanosPerByte,
        ranksPerCore,
        Optional.of(network));
  }
}

package io.jccl.internal.tuner;

import java.util.Optional;

/**
 * The parameters of the cost model: all that it knows of the hardware. All ranks of a communicator
 * have the same ones. Each kind of link is described as one pair of ranks finds it while the others
 * are idle.
 *
 * @param ranksPerCore the ratio on the most crowded machine. Up to 1, no rank waits for a core.
 * @param inNetwork the round trip to a network that reduces (CollNet), if there is one
 */
public record CostParameters(
    LinkCost insideServer,
    LinkCost betweenServers,
    LinkCost betweenSuperpods,
    double reduceNanosPerByte,
    double ranksPerCore,
    Optional<LinkCost> inNetwork) {

  /** The defaults are shared memory, 10 Gbit/s between servers, and 5 Gbit/s between superpods. */
  public static final CostParameters DEFAULT =
      new CostParameters(LinkCost.MEMORY, LinkCost.NETWORK, LinkCost.FAR_NETWORK, 0.05);

  /** Describes hardware whose network does not reduce, and that has a core for each rank. */
  public CostParameters(
      LinkCost insideServer,
      LinkCost betweenServers,
      LinkCost betweenSuperpods,
      double reduceNanosPerByte) {
    this(insideServer, betweenServers, betweenSuperpods, reduceNanosPerByte, 1, Optional.empty());
  }

  public CostParameters reducingIn(LinkCost network) {
    return new CostParameters(
        insideServer,
        betweenServers,
        betweenSuperpods,
        reduceNanosPerByte,
        ranksPerCore,
        Optional.of(network));
  }
}

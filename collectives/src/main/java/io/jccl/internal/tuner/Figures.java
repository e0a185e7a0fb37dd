package io.jccl.internal.tuner;

/** All that the cost model knows of the hardware. Every rank of a communicator has the same. */
public record Figures(
    LinkFigures insideServer, LinkFigures betweenServers, double reduceNanosPerByte) {
  public static final Figures DEFAULT = new Figures(LinkFigures.MEMORY, LinkFigures.NETWORK, 0.05);
}

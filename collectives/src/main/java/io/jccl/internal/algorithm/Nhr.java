package io.jccl.internal.algorithm;

/**
 * The nonuniform hierarchical ring. It reduces towards earlier members, and its AllGather is the
 * mirror, so in both phases the largest transfers go to direct neighbours.
 */
final class Nhr extends DoublingDistances {
  Nhr() {
    super(-1);
  }
}

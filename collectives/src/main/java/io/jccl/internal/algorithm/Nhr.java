package io.jccl.internal.algorithm;

/**
 * NHR, HCCL's nonuniform hierarchical ring. An AllReduce takes 2 ceil(log2 p) steps, in which a
 * member sends 2n (p - 1) / p bytes. It reduces towards earlier members, and its AllGather is the
 * mirror of that, so in both phases the largest transfers go to direct neighbours.
 */
final class Nhr extends DoublingDistances {
  Nhr() {
    super(-1);
  }
}

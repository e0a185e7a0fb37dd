package io.jccl.dl4j.internal.sync;

import io.jccl.dl4j.internal.network.Parameter;
import java.util.List;

/** The part of one parameter that one rank updates, as a range of the flat arrays. */
record Piece(Parameter parameter, long start, long end) {

  static List<Piece> of(Bucket bucket, int rank) {
    long from = bucket.start() + bucket.offsets()[rank];
    long to = from + bucket.counts()[rank];
    return bucket.parameters().stream()
        .map(each -> new Piece(each, Math.max(from, each.start()), Math.min(to, each.end())))
        .filter(piece -> piece.length() > 0)
        .toList();
  }

  long length() {
    return end - start;
  }

  long planes() {
    return parameter.updater().stateSize(1);
  }

  /** Where its part of a plane begins in the whole state. */
  long stateStart(long plane) {
    return parameter.stateStart() + plane * parameter.planeLength() + start - parameter.start();
  }
}

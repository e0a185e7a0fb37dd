package io.jccl.tools.replay;

import io.jccl.internal.topology.Layout;
import java.util.List;

/** The traces of all ranks of one communicator, in rank order. */
record Recording(String id, List<RankTrace> ranks) {
  Layout layout() {
    return Layout.of(
        ranks.stream().map(rank -> "" + rank.server).toList(),
        ranks.stream().map(rank -> "" + rank.superpod).toList());
  }

  @Override
  public String toString() {
    return "communicator %s%s, layout %s"
        .formatted(id, ranks.get(0).parent.map(", split from "::concat).orElse(""), layout());
  }
}

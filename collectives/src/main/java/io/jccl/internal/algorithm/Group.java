package io.jccl.internal.algorithm;

import java.util.List;

/**
 * The ranks that run an algorithm together, as one of them sees it. Algorithms count in
 * <em>members</em>, the positions in this list, modulo its size.
 */
public record Group(List<Integer> ranks, int self) {

  public int size() {
    return ranks.size();
  }

  /** The member this many places after this one, or before it if negative. */
  public int ahead(int distance) {
    return Math.floorMod(self + distance, size());
  }

  public int rankOf(int member) {
    return ranks.get(member);
  }

  public int rankAhead(int distance) {
    return rankOf(ahead(distance));
  }
}

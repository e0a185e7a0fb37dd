package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * The ranks that run an algorithm together, as one of them sees the group. A <em>member</em> is a
 * position in this list. Algorithms compute with members, modulo the group's size.
 *
 * @param self the member whose steps are being made
 */
public record RankGroup(List<Integer> ranks, int self) {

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

  public int ownRank() {
    return rankOf(self);
  }

  /** How many times a distance of 1 doubles before it spans the group: ceil(log2 p). */
  int doublings() {
    return doublings(size());
  }

  static int doublings(int size) {
    return Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
  }

  /**
   * Returns the subgroup of consecutive members from {@code first} on, which must include this one.
   */
  RankGroup range(int first, int count) {
    return new RankGroup(ranks.subList(first, first + count), self - first);
  }

  /** Returns the subgroup of the given members, in which this one is at {@code position}. */
  RankGroup pick(int count, IntUnaryOperator memberAt, int position) {
    Integer[] picked = new Integer[count];
    Arrays.setAll(picked, i -> ranks.get(memberAt.applyAsInt(i)));
    return new RankGroup(Arrays.asList(picked), position);
  }

  /** In an AlltoAll, the block that one member has for another. */
  BlockSet blockBetween(int from, int to) {
    return BlockSet.range(rankOf(from) * size() + rankOf(to), 1);
  }
}

package io.jccl.internal.tuner;

import io.jccl.internal.topology.Layout;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A layout as the algorithms need it. A <em>team</em> is a group that runs an algorithm at one
 * level: the ranks of a server (level0), the servers of a superpod (level1), or the superpods.
 */
final class LevelSizes {
  /**
   * The ranks are ordered by superpod and by server, so that neighbours share the fastest links.
   */
  final List<Integer> members;

  final List<Integer> serverSizes;
  final List<Integer> superpodSizes;
  final boolean equalServers;
  final boolean equalSuperpods;

  /** Holds the levels whose teams have more than one member, in rising order. */
  final List<Integer> levels;

  LevelSizes(Layout layout) {
    members = layout.servers().stream().flatMap(List::stream).toList();
    serverSizes = layout.servers().stream().map(List::size).toList();
    superpodSizes = layout.superpodSizes();
    equalServers = serverSizes.stream().distinct().count() == 1;
    equalSuperpods = superpodSizes.stream().distinct().count() == 1;
    levels = IntStream.range(0, 3).filter(level -> teamSize(level) > 1).boxed().toList();
  }

  /** Returns the size of the teams at a level, or of the largest if they differ. */
  int teamSize(int level) {
    return level == 2
        ? superpodSizes.size()
        : Collections.max(level == 0 ? serverSizes : superpodSizes);
  }

  boolean uses(int level) {
    return levels.contains(level);
  }

  boolean isRegular() {
    return equalServers && equalSuperpods;
  }
}

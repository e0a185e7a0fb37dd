package io.jccl.internal.tuner;

import io.jccl.internal.topology.Layout;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** A layout as the algorithms need it: its ranks in order, and the size of each level's teams. */
final class LevelSizes {
  /** Server by server and superpod by superpod, so that neighbours share the fastest links. */
  final List<Integer> members;

  final List<Integer> serverSizes;
  final List<Integer> superpodSizes;
  final boolean equalServers;
  final boolean equalSuperpods;

  /** The levels whose teams have more than one member, rising. */
  final List<Integer> levels;

  LevelSizes(Layout layout) {
    members = layout.servers().stream().flatMap(List::stream).toList();
    serverSizes = layout.servers().stream().map(List::size).toList();
    superpodSizes = layout.superpodSizes();
    equalServers = serverSizes.stream().distinct().count() == 1;
    equalSuperpods = superpodSizes.stream().distinct().count() == 1;
    levels = IntStream.range(0, 3).filter(level -> teamSize(level) > 1).boxed().toList();
  }

  /** The ranks of a server, the servers of a superpod, or the superpods; the most, if unequal. */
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

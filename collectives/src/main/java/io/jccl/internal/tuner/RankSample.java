package io.jccl.internal.tuner;

import io.jccl.internal.topology.Layout;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * The ranks whose schedules are priced. In a small layout they are all the ranks. In a large one
 * they are a fixed number, so that planning stays linear in the rank count.
 */
final class RankSample {
  private static final int MOST_SERVERS = 6;
  private static final int MOST_RANKS_OF_A_SERVER = 8;

  /** Over this many ranks each schedule is long, so fewer servers and fewer of their ranks do. */
  private static final int HUGE_RANKS = 1024;

  private static final int MOST_IF_HUGE = 4;

  /**
   * @param server its position among the sample's servers
   * @param weight how many of the server's ranks it stands for on the server's network link
   */
  record Probe(int rank, int server, double weight) {}

  final List<Probe> probes = new ArrayList<>();
  final int servers;
  final boolean isComplete;

  /** For each rank, its position among the probes, or -1. */
  final int[] probeOfRank;

  RankSample(Layout layout) {
    List<List<Integer>> all = layout.servers();
    boolean huge = layout.ranks() > HUGE_RANKS;
    SortedSet<Integer> picked = spread(all.size(), huge ? MOST_IF_HUGE : MOST_SERVERS);
    picked.add(all.indexOf(Collections.min(all, Comparator.comparingInt(List::size))));
    picked.add(all.indexOf(Collections.max(all, Comparator.comparingInt(List::size))));
    probeOfRank = IntStream.generate(() -> -1).limit(layout.ranks()).toArray();
    int position = 0;
    for (int server : picked) {
      addServer(all.get(server), position++, huge ? MOST_IF_HUGE : MOST_RANKS_OF_A_SERVER);
    }
    servers = picked.size();
    isComplete = probes.size() == layout.ranks();
  }

  /** The first and the last stand for themselves: in a flat ring only they use the network. */
  private void addServer(List<Integer> ranks, int position, int most) {
    SortedSet<Integer> picked = spread(ranks.size(), most);
    for (int index : picked) {
      boolean atAnEnd = index == 0 || index == ranks.size() - 1;
      double weight = atAnEnd ? 1 : (ranks.size() - 2.0) / (picked.size() - 2);
      probeOfRank[ranks.get(index)] = probes.size();
      probes.add(new Probe(ranks.get(index), position, weight));
    }
  }

  /** The first three, where roots and folds put unequal work, then evenly on to the last. */
  private static SortedSet<Integer> spread(int count, int most) {
    SortedSet<Integer> picked = new TreeSet<>();
    for (int i = 0; i < Math.min(count, most); i++) {
      picked.add(count <= most || i < 3 ? i : 2 + (i - 2) * (count - 3) / (most - 3));
    }
    return picked;
  }
}

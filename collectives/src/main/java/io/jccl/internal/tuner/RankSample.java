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
  private static final int MAX_SERVERS = 6;
  private static final int MAX_RANKS_OF_A_SERVER = 8;

  /** Above this many ranks each schedule is long, so the sample has fewer servers and ranks. */
  private static final int HUGE_RANKS = 1024;

  private static final int MAX_IF_HUGE = 4;

  /**
   * One sampled rank.
   *
   * @param server the position of its server among the sample's servers
   * @param weight how many of the server's ranks it stands for on the server's network link
   */
  record Entry(int rank, int server, double weight) {}

  final List<Entry> entries = new ArrayList<>();
  final int servers;
  final boolean isComplete;

  /** Gives each rank's position in the sample, or -1. */
  final int[] indexOfRank;

  RankSample(Layout layout) {
    List<List<Integer>> all = layout.servers();
    boolean huge = layout.ranks() > HUGE_RANKS;
    SortedSet<Integer> picked = spread(all.size(), huge ? MAX_IF_HUGE : MAX_SERVERS);
    picked.add(all.indexOf(Collections.min(all, Comparator.comparingInt(List::size))));
    picked.add(all.indexOf(Collections.max(all, Comparator.comparingInt(List::size))));
    indexOfRank = IntStream.generate(() -> -1).limit(layout.ranks()).toArray();
    int position = 0;
    for (int server : picked) {
      addServer(all.get(server), position++, huge ? MAX_IF_HUGE : MAX_RANKS_OF_A_SERVER);
    }
    servers = picked.size();
    isComplete = entries.size() == layout.ranks();
  }

  /**
   * Samples one server's ranks. Its first and last rank each stand only for themselves, since in a
   * ring over all ranks they alone use the network. The other sampled ranks stand for the rest in
   * equal parts.
   */
  private void addServer(List<Integer> ranks, int position, int most) {
    SortedSet<Integer> picked = spread(ranks.size(), most);
    for (int index : picked) {
      boolean atAnEnd = index == 0 || index == ranks.size() - 1;
      double weight = atAnEnd ? 1 : (ranks.size() - 2.0) / (picked.size() - 2);
      indexOfRank[ranks.get(index)] = entries.size();
      entries.add(new Entry(ranks.get(index), position, weight));
    }
  }

  /**
   * Picks the first three indices, where roots and paired members have unequal work, and then
   * evenly spaced ones up to the last.
   */
  private static SortedSet<Integer> spread(int count, int most) {
    SortedSet<Integer> picked = new TreeSet<>();
    for (int i = 0; i < Math.min(count, most); i++) {
      picked.add(count <= most || i < 3 ? i : 2 + (i - 2) * (count - 3) / (most - 3));
    }
    return picked;
  }
}

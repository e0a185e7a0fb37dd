package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.Arrays;
import java.util.List;

/**
 * HCCL's pipeline algorithm: a ring between the servers and a mesh inside each, which are both busy
 * in every step. While one share travels the ring, the one that arrived before it goes to the
 * server's other ranks. On S servers an AllReduce takes 2S steps, in which a member sends 2n (p -
 * 1) / p bytes. The members must be ordered by server.
 */
final class Pipeline implements Algorithm {
  private final int width;

  /** All servers have the same size. */
  Pipeline(List<Integer> serverSizes) {
    this.width = serverSizes.get(0);
  }

  @Override
  public Steps allGather(RankGroup group, List<BlockSet> owned) {
    int servers = group.size() / width;
    Steps steps = new Steps();
    for (int k = 0; k < servers; k++) {
      Steps.Step step = steps.step();
      BlockSet held = owned.get(group.ahead(-k * width));
      if (k < servers - 1) {
        step.send(group.rankAhead(width), held)
            .receive(group.rankAhead(-width), owned.get(group.ahead(-(k + 1) * width)));
      }
      for (int offset : distancesToLocalPeers(group)) {
        step.send(group.rankAhead(offset), held)
            .receive(group.rankAhead(offset), owned.get(group.ahead(offset - k * width)));
      }
    }
    return steps;
  }

  @Override
  public Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    return allGather(group, owned).mirroredReducing();
  }

  /** A member sends all its blocks for a server to its counterpart there, which delivers them. */
  @Override
  public Steps allToAll(RankGroup group) {
    int servers = group.size() / width;
    int self = group.self();
    Steps steps = new Steps();
    for (int k = 0; k < servers; k++) {
      Steps.Step step = steps.step();
      if (k < servers - 1) {
        int to = group.ahead((k + 1) * width);
        int from = group.ahead(-(k + 1) * width);
        step.send(group.rankOf(to), blocksForServer(group, self, to))
            .receive(group.rankOf(from), blocksForServer(group, from, self));
      }
      for (int offset : distancesToLocalPeers(group)) {
        step.send(
                group.rankAhead(offset), group.blockBetween(group.ahead(-k * width), self + offset))
            .receive(
                group.rankAhead(offset), group.blockBetween(group.ahead(offset - k * width), self));
      }
    }
    return steps;
  }

  @Override
  public boolean relays() {
    return true;
  }

  private BlockSet blocksForServer(RankGroup group, int from, int memberThere) {
    return BlockSet.concat(width, i -> group.blockBetween(from, memberThere / width * width + i));
  }

  private int[] distancesToLocalPeers(RankGroup group) {
    int[] distances = new int[width - 1];
    int local = group.self() % width;
    Arrays.setAll(distances, i -> (local + i + 1) % width - local);
    return distances;
  }
}

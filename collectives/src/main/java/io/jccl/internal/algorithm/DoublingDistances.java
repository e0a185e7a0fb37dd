package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.List;

/**
 * The common part of {@link Nhr} and {@link NonuniformBruck}: a reduce-scatter and a scatter in
 * ceil(log2 p) steps for any p, in which a member sends no more than in a ring. Step k sends over a
 * distance of 2^k, so the distance of a block from its owner loses one bit at a time, lowest first.
 */
abstract class DoublingDistances implements Algorithm {
  private final int direction;

  /**
   * @param direction 1 to send to later members, -1 to earlier ones
   */
  DoublingDistances(int direction) {
    this.direction = direction;
  }

  @Override
  public final Steps reduceScatter(RankGroup group, List<BlockSet> owned) {
    Steps steps = new Steps();
    for (int d = 1; d < group.size(); d *= 2) {
      List<BlockSet> sent = new ArrayList<>();
      List<BlockSet> received = new ArrayList<>();
      for (int away = d; away < group.size(); away += 2 * d) {
        sent.add(owned.get(group.ahead(direction * away)));
        received.add(owned.get(group.ahead(direction * (away - d))));
      }
      steps
          .step()
          .send(group.rankAhead(direction * d), BlockSet.concat(sent))
          .receiveReduce(group.rankAhead(-direction * d), BlockSet.concat(received));
    }
    return steps;
  }

  /** Keeps those transfers of the reduce-scatter that lie on a block's path from the root. */
  @Override
  public final Steps scatter(RankGroup group, List<BlockSet> owned, int root) {
    Steps steps = new Steps();
    for (int d = 1; d < group.size(); d *= 2) {
      List<BlockSet> sent = new ArrayList<>();
      List<BlockSet> received = new ArrayList<>();
      for (int away = d; away < group.size(); away += 2 * d) {
        int outgoing = group.ahead(direction * away);
        if (remainingDistance(group, root, outgoing, d) == away) {
          sent.add(owned.get(outgoing));
        }
        int incoming = group.ahead(direction * (away - d));
        if (remainingDistance(group, root, incoming, d) == away) {
          received.add(owned.get(incoming));
        }
      }
      steps
          .step()
          .send(group.rankAhead(direction * d), BlockSet.concat(sent))
          .receive(group.rankAhead(-direction * d), BlockSet.concat(received));
    }
    return steps;
  }

  /** Returns how far the root's blocks are from their owner before the step of distance d. */
  private int remainingDistance(RankGroup group, int root, int owner, int d) {
    return Math.floorMod(direction * (owner - root), group.size()) & -d;
  }
}

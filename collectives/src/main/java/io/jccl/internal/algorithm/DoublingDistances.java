package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.BlockSet;
import io.jccl.internal.schedule.Steps;
import java.util.ArrayList;
import java.util.List;

/**
 * What NHR and NB share: ceil(log2 p) steps and the bytes of a ring, for any p. Step k sends over a
 * distance of 2^k, so a slice's distance from its owner loses one bit at a time, lowest first.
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
  public final Steps reduceScatter(RankGroup group, List<BlockSet> slices) {
    Steps steps = new Steps();
    for (int d = 1; d < group.size(); d *= 2) {
      List<BlockSet> sent = new ArrayList<>();
      List<BlockSet> received = new ArrayList<>();
      for (int away = d; away < group.size(); away += 2 * d) {
        sent.add(slices.get(group.ahead(direction * away)));
        received.add(slices.get(group.ahead(direction * (away - d))));
      }
      steps
          .step()
          .send(group.rankAhead(direction * d), BlockSet.concat(sent))
          .receiveReduce(group.rankAhead(-direction * d), BlockSet.concat(received));
    }
    return steps;
  }

  /** The reduce-scatter's transfers, as far as they lie on a slice's way from the root. */
  @Override
  public final Steps scatter(RankGroup group, List<BlockSet> slices, int root) {
    Steps steps = new Steps();
    for (int d = 1; d < group.size(); d *= 2) {
      List<BlockSet> sent = new ArrayList<>();
      List<BlockSet> received = new ArrayList<>();
      for (int away = d; away < group.size(); away += 2 * d) {
        int outgoing = group.ahead(direction * away);
        if (wayLeft(group, root, outgoing, d) == away) {
          sent.add(slices.get(outgoing));
        }
        int incoming = group.ahead(direction * (away - d));
        if (wayLeft(group, root, incoming, d) == away) {
          received.add(slices.get(incoming));
        }
      }
      steps
          .step()
          .send(group.rankAhead(direction * d), BlockSet.concat(sent))
          .receive(group.rankAhead(-direction * d), BlockSet.concat(received));
    }
    return steps;
  }

  /** How far the root's slice for an owner has yet to go, before the step of distance d. */
  private int wayLeft(RankGroup group, int root, int owner, int d) {
    return Math.floorMod(direction * (owner - root), group.size()) & -d;
  }
}

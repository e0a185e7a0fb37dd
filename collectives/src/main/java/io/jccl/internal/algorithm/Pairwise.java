package io.jccl.internal.algorithm;

import io.jccl.internal.schedule.Steps;

/**
 * Pairwise exchange: an AlltoAll in p - 1 steps of one block each. In step k a member sends to the
 * member k places ahead, so no member has two targets or two sources at once.
 */
final class Pairwise implements Algorithm {

  @Override
  public Steps allToAll(RankGroup group) {
    Steps steps = new Steps();
    for (int k = 1; k < group.size(); k++) {
      steps
          .step()
          .send(group.rankAhead(k), group.blockBetween(group.self(), group.ahead(k)))
          .receive(group.rankAhead(-k), group.blockBetween(group.ahead(-k), group.self()));
    }
    return steps;
  }

  /** No step needs another's data, so the engine would otherwise run them all at once. */
  @Override
  public boolean takesTurns() {
    return true;
  }
}

package io.jccl.internal.engine;

import io.jccl.spi.Link;
import java.util.BitSet;

/** A link whose progress depends on several ranks, and not on one peer. */
public interface GroupLink extends Link {
  /** Adds the other ranks of the group, which a wait on this link is for. */
  void addOtherRanks(BitSet ranks);
}

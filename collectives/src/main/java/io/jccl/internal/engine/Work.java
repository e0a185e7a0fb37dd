package io.jccl.internal.engine;

import java.util.Set;

/** Something that the {@link Engine} drives to its end. */
interface Work {
  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance() throws BrokenLinkException;

  boolean isDone();

  /** Adds the ranks that the work is waiting for. */
  void addAwaitedPeers(Set<Integer> peers);

  String describe();
}

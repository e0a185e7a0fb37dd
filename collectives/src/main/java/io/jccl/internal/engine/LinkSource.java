package io.jccl.internal.engine;

import io.jccl.internal.failure.CallHistory;
import io.jccl.spi.Link;
import org.jspecify.annotations.Nullable;

/** Gives the engine its links. */
public interface LinkSource {
  /** Starts to open the link on first use, and returns null until it is open. Never blocks. */
  @Nullable Link poll(int peer, int linkId);

  /** Sends a {@link CallHistory#inquiry} to a peer, if it can without blocking. */
  void inquire(int peer, byte[] inquiry);

  /** Takes back all memory that links have lent to peers. */
  void recallAll();

  /** Whether a peer has closed its communicator in good order. */
  boolean hasLeft(int peer);
}

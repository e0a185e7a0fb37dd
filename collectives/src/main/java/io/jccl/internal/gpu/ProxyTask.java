package io.jccl.internal.gpu;

import java.io.IOException;

/**
 * Work that the host does for one GPU connection for as long as that is open, like NCCL's proxy.
 * Only the {@link Watchdog} calls it.
 */
interface ProxyTask {
  int peer();

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance(boolean closing) throws IOException;

  /** Whether calls wait for this task, so that it must be polled eagerly after a launch. */
  default boolean carriesData() {
    return true;
  }

  /** Whether the peer has all that it needs from this task, so that closing may go on. */
  default boolean isDrained() {
    return true;
  }

  /** Ends the task, after its last {@link #advance}. */
  default void stop() {}
}

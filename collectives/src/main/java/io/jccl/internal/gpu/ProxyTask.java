package io.jccl.internal.gpu;

import java.io.IOException;

/** The host's standing work for one connection. Only the {@link Watchdog} calls it. */
interface ProxyTask {
  int peer();

  /** Does what can be done without waiting, and returns whether that was anything. */
  boolean advance(boolean closing) throws IOException;

  /** Whether calls wait for it, so that it should be polled without pause for a while. */
  boolean carriesData();

  /** While closing: whether the peer has all that it still needs from here. */
  boolean isDrained();

  /** After its last {@link #advance}. */
  void stop();
}

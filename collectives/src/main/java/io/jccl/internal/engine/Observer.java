package io.jccl.internal.engine;

import io.jccl.internal.bootstrap.Member;

/**
 * What a {@link io.jccl.spi.Launcher} of JCCL's own also implements, to follow its ranks. Calls are
 * timed only if there is one. No method may block.
 */
public interface Observer {
  /** A communicator starts to join. */
  void onStart(Health health);

  /** {@code operator} is one of a few constants, and {@code bytes} the larger buffer's size. */
  void onCall(String operator, long bytes, long nanos);

  /** A call could do nothing for so long, for want of this peer and perhaps others. */
  void onWait(Member peer, long nanos);

  /** Called on one rank for each stall. */
  void onStall(String report);
}

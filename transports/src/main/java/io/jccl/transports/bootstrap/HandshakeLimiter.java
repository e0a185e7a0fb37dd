package io.jccl.transports.bootstrap;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Bounds a server's connections that have yet to prove the communicator's secret, in number and in
 * time. The oldest is dropped first, so idle connections from outside the job cannot keep a rank
 * out; a rank that is dropped dials again. It belongs to the {@linkplain ControlNetwork#THREAD
 * network thread}.
 */
final class HandshakeLimiter {
  static final int MAX_WAITING = 256;
  private static final int LIMIT_SECONDS = 5;

  private final Set<ControlConnection> waiting = new LinkedHashSet<>();

  @SuppressWarnings("FutureReturnValueIgnored") // The callback throws nothing.
  void admit(ControlConnection connection) {
    if (waiting.size() == MAX_WAITING) {
      waiting.iterator().next().close();
    }
    waiting.add(connection);
    Future<?> timer =
        ControlNetwork.THREAD.schedule(connection::close, LIMIT_SECONDS, TimeUnit.SECONDS);
    connection
        .whenOpen()
        .whenComplete(
            (open, failure) -> {
              waiting.remove(connection);
              timer.cancel(false);
            });
  }
}

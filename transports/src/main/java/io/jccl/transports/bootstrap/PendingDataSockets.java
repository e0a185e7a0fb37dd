package io.jccl.transports.bootstrap;

import io.jccl.presets.Posix;
import io.jccl.spi.DataSocket;
import io.jccl.spi.Deadline;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Holds the data sockets that the {@linkplain ControlNetwork#THREAD network thread} has detached,
 * until the threads that open links take them.
 */
final class PendingDataSockets {
  private record Key(int peer, int number) {}

  private final Map<Key, BlockingQueue<DataSocket>> waiting = new HashMap<>();
  private boolean closed;

  /**
   * Adds a socket. A negative descriptor is a negated errno, and makes {@link #take} throw that
   * error.
   */
  synchronized void put(int peer, int number, DataSocket socket) {
    queueOf(peer, number).add(socket);
    if (closed) {
      close();
    }
  }

  DataSocket take(int peer, int number, Deadline deadline) throws IOException {
    DataSocket socket = deadline.take(queueOf(peer, number));
    Posix.check(socket.fd(), "taking over the socket");
    return socket;
  }

  private synchronized BlockingQueue<DataSocket> queueOf(int peer, int number) {
    return waiting.computeIfAbsent(new Key(peer, number), key -> new LinkedBlockingQueue<>());
  }

  /** Closes the descriptors that nobody took, and any that come later. */
  synchronized void close() {
    closed = true;
    for (BlockingQueue<DataSocket> queue : waiting.values()) {
      for (DataSocket socket = queue.poll(); socket != null; socket = queue.poll()) {
        if (socket.fd() >= 0) {
          Posix.closeDescriptor(socket.fd());
        }
      }
    }
  }
}

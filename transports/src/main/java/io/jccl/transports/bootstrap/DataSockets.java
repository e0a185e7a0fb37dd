package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.DataSocket;
import io.jccl.internal.bootstrap.Deadline;
import io.jccl.presets.Posix;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Holds sockets between the network thread, which detaches them, and the links' openers. */
final class DataSockets {
  private record Key(int peer, int number) {}

  private final Map<Key, BlockingQueue<DataSocket>> waiting = new HashMap<>();
  private boolean closed;

  /** The descriptor may be minus errno. */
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

package io.jccl.transports.bootstrap;

import io.jccl.internal.bootstrap.Deadline;
import io.jccl.presets.Posix;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Holds descriptors between the network thread, which detaches them, and the links' openers. */
final class DataSockets {
  private record Key(int peer, int number) {}

  private final Map<Key, BlockingQueue<Integer>> waiting = new HashMap<>();
  private boolean closed;

  /** {@code fd} may be minus errno. */
  synchronized void put(int peer, int number, int fd) {
    queueOf(peer, number).add(fd);
    if (closed) {
      close();
    }
  }

  int take(int peer, int number, Deadline deadline) throws IOException {
    return (int) Posix.check(deadline.take(queueOf(peer, number)), "taking over the socket");
  }

  private synchronized BlockingQueue<Integer> queueOf(int peer, int number) {
    return waiting.computeIfAbsent(new Key(peer, number), key -> new LinkedBlockingQueue<>());
  }

  /** Closes the descriptors that nobody took, and any that come later. */
  synchronized void close() {
    closed = true;
    for (BlockingQueue<Integer> queue : waiting.values()) {
      for (Integer fd = queue.poll(); fd != null; fd = queue.poll()) {
        if (fd >= 0) {
          Posix.closeDescriptor(fd);
        }
      }
    }
  }
}

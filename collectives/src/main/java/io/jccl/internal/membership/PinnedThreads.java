package io.jccl.internal.membership;

import io.jccl.internal.log.Log;
import io.jccl.presets.Posix;
import java.util.BitSet;

/**
 * Makes a communicator's own threads, and pins them to the cores that the topology gives. The
 * user's threads are never pinned.
 */
public record PinnedThreads(BitSet cores, Log log) {

  public Thread newThread(String name, Runnable work) {
    Thread thread =
        new Thread(
            () -> {
              pinThisThread();
              work.run();
            },
            "jccl-" + name);
    thread.setDaemon(true);
    return thread;
  }

  private void pinThisThread() {
    long[] mask = cores.toLongArray();
    int result = mask.length == 0 ? 0 : Posix.bindThread(mask, mask.length);
    if (result < 0) {
      log.advise(
          "cannot put JCCL's threads on cores %s: %s".formatted(cores, Posix.errorText(-result)));
    }
  }
}

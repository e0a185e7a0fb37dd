package io.jccl.internal.engine;

import io.jccl.spi.Link;
import java.io.IOException;
import java.util.BitSet;

/** The tasks that send on one link, in the order in which the peer receives their bytes. */
final class SendQueue extends LinkQueue {
  private boolean started;
  private boolean flushed;

  SendQueue(CallContext context, OpTask[] tasks, int peer, int linkId) {
    super(context, tasks, peer, linkId);
  }

  @Override
  boolean advance(Link link) throws IOException {
    if (!pastHeader) {
      if (!link.sendHeader(header())) {
        return false;
      }
      pastHeader = true;
      flushed = false;
    }
    int chunkBytes = link.chunkBytes();
    long moved = 0;
    for (OpTask task = head(); task != null && moved < chunkBytes; task = head()) {
      long length = Math.min(task.readyBytes(passStart), chunkBytes);
      long taken =
          length <= 0
              ? 0
              : link.send(task.locate(task.sources[0], span, length), task.allowsZeroCopy);
      if (taken == 0) {
        break;
      }
      task.doneBytes += taken;
      moved += taken;
    }
    // The message's header is not flushed until its first bytes are ready, so that one packet
    // carries both.
    if (moved > 0 || (!flushed && (started || totalBytes == 0))) {
      started = true;
      flushed = link.flush();
    }
    return moved > 0;
  }

  @Override
  void rewind() {
    super.rewind();
    started = false;
  }

  @Override
  boolean isDone() {
    return pastHeader && flushed && head() == null;
  }

  @Override
  void addAwaitedPeer(BitSet peers) {
    OpTask task = head();
    if (task == null ? !isDone() : task.readyBytes(passStart) > 0) {
      addOtherEnd(peers);
    }
  }
}

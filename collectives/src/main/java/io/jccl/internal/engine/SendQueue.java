package io.jccl.internal.engine;

import io.jccl.spi.Link;
import java.io.IOException;
import java.util.BitSet;

/** The tasks that send on one link, in the order in which the peer receives their bytes. */
final class SendQueue extends LinkQueue {
  /** Whether any bytes of this call have gone to the link, so that a flush may be due. */
  private boolean started;

  private boolean flushed;

  /** Whether the link took nothing of the bytes that it was last offered. */
  private boolean waits;

  SendQueue(CallContext context, OpTask[] tasks, int peer, int linkId) {
    super(context, tasks, peer, linkId);
  }

  @Override
  boolean advance(Link link) throws IOException {
    if (!pastHeader && !sendHeader(link)) {
      return false;
    }
    link.allowKernelCopy(context.allowsKernelCopy);
    int chunkBytes = link.chunkBytes();
    long moved = 0;
    // Bytes that had to wait were most likely zero-copy, and so cost this thread nothing. The next
    // ones are offered at once, so that the peer can read them while this rank reads the peer's.
    long limit = waits ? 2L * chunkBytes : chunkBytes;
    for (OpTask task = head(); task != null && moved < limit; task = head()) {
      long length = Math.min(task.readyBytes(passStart), chunkBytes);
      long taken =
          length <= 0
              ? 0
              : link.send(task.locate(task.sources[0], context.span, length), task.allowsZeroCopy);
      waits = taken == 0 && length > 0;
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

  private boolean sendHeader(Link link) throws IOException {
    pastHeader = link.sendHeader(header());
    flushed = false;
    return pastHeader;
  }

  /**
   * Sends a task's block for an {@link InOrderRun}, and returns whether the link took all of it. A
   * small block is never zero-copy, since its send would then have to wait for the peer.
   */
  boolean sendWhole(OpTask task, boolean flushes) throws BrokenLinkException {
    Link link = pollLink();
    try {
      if (link == null || (!pastHeader && !sendHeader(link))) {
        return false;
      }
      task.doneBytes = link.send(task.locate(task.sources[0], context.span, task.bytes), false);
      started = true;
      flushed = flushes && link.flush();
      return task.doneBytes == task.bytes && flushed == flushes;
    } catch (IOException e) {
      throw new BrokenLinkException(peer, e);
    }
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

package io.jccl.internal.engine;

import io.jccl.internal.schedule.Place.Wire;
import io.jccl.spi.Link;
import java.io.IOException;
import java.util.BitSet;

/** The tasks that read from one link. A task that reads several is in the queue of each. */
final class ReceiveQueue extends LinkQueue {
  private final long[] theirHeader = Signature.blank();

  /** Whether the link had too little when it was last read, for the message of a timeout. */
  private boolean starved;

  ReceiveQueue(Frame frame, Task[] tasks, Wire wire) {
    super(frame, tasks, wire);
  }

  @Override
  boolean advance(Link link) throws IOException, BrokenLinkException {
    boolean advanced = false;
    if (!pastHeader) {
      if (!link.receiveHeader(theirHeader)) {
        return false;
      }
      if (!Signature.match(header(), theirHeader)) {
        throw new MismatchException(header(), wire.peer(), theirHeader);
      }
      pastHeader = true;
      advanced = true;
    }
    int chunkBytes = link.chunkBytes();
    long moved = 0;
    for (Task task = head(); task != null && moved < chunkBytes; task = head()) {
      long length = Math.min(task.readyBytes(passStart), chunkBytes);
      long taken = length <= 0 ? 0 : take(link, task, length);
      if (taken == 0) {
        break;
      }
      task.doneBytes += taken;
      moved += taken;
    }
    return advanced || moved > 0;
  }

  private long take(Link link, Task task, long length) throws IOException, BrokenLinkException {
    if (task.sources.length == 1) {
      long taken = link.receive(task.locate(task.op.target(), span, length));
      starved = taken == 0;
      return taken;
    }
    return leads(task) ? reduce(task, length) : 0;
  }

  /** The queue of a task's first link runs it, when it is that task's turn on all its links. */
  private boolean leads(Task task) {
    boolean first = true;
    for (ReceiveQueue queue : task.sourceQueues) {
      if (queue != null) {
        if (first ? queue != this : !queue.pastHeader || queue.head() != task) {
          return false;
        }
        first = false;
      }
    }
    return true;
  }

  /** Reduces straight out of the links' own buffers, as much as all of them have. */
  private long reduce(Task task, long readyBytes) throws BrokenLinkException {
    long length = readyBytes;
    long consumed = 0;
    int peeked = 0;
    try {
      for (; peeked < task.sources.length && length > 0; peeked++) {
        ReceiveQueue queue = task.sourceQueues[peeked];
        if (queue == null) {
          task.locate(task.sources[peeked], task.sourceSpans[peeked], length);
        } else {
          length = queue.peek(task, peeked, length);
        }
      }
      if (length > 0) {
        task.compute(span, length);
        consumed = length;
      }
    } finally {
      release(task, peeked, consumed);
    }
    return consumed;
  }

  /** Of all links, even if one has broken: a peer may be waiting for the end of its loan. */
  private static void release(Task task, int sources, long bytes) throws BrokenLinkException {
    BrokenLinkException broken = null;
    for (int i = 0; i < sources; i++) {
      ReceiveQueue queue = task.sourceQueues[i];
      if (queue != null && !queue.starved) {
        try {
          queue.openLink().release(bytes);
        } catch (IOException e) {
          broken = new BrokenLinkException(queue.wire.peer(), e);
        }
      }
    }
    if (broken != null) {
      throw broken;
    }
  }

  private long peek(Task task, int source, long wantedBytes) throws BrokenLinkException {
    try {
      long peekedBytes = openLink().peek(task.sourceSpans[source], wantedBytes);
      long whole = frame.wholeElements(peekedBytes);
      starved = whole == 0;
      if (starved && peekedBytes > 0) {
        openLink().release(0);
      }
      return whole;
    } catch (IOException e) {
      throw new BrokenLinkException(wire.peer(), e);
    }
  }

  @Override
  boolean isDone() {
    return pastHeader && head() == null;
  }

  @Override
  void addAwaitedPeer(BitSet peers) {
    if (!pastHeader || (starved && !isDone())) {
      addOtherEnd(peers);
    }
  }
}

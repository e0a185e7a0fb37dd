package io.jccl.internal.engine;

import io.jccl.internal.schedule.Place.Wire;
import io.jccl.spi.Link;
import java.io.IOException;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The tasks of one direction of a link. Together they are one message, however short. */
abstract class LinkQueue extends TaskQueue {
  final Wire wire;
  boolean pastHeader;

  private @Nullable Link link;

  LinkQueue(Frame frame, Task[] tasks, Wire wire) {
    super(frame, tasks);
    this.wire = wire;
  }

  @Override
  void rewind() {
    super.rewind();
    pastHeader = false;
  }

  @Override
  final boolean advance() throws BrokenLinkException {
    if (link == null) {
      link = frame.workspace.links.poll(wire.peer(), wire.lane());
    }
    try {
      return link != null && advance(link);
    } catch (IOException e) {
      throw new BrokenLinkException(wire.peer(), e);
    }
  }

  abstract boolean advance(Link open) throws IOException, BrokenLinkException;

  /** Adds the rank at the other end, or those that the network waits for. */
  final void addOtherEnd(BitSet peers) {
    if (link instanceof ReducingLink reducing) {
      reducing.addOtherHeads(peers);
    } else if (!wire.isNetwork()) {
      peers.set(wire.peer());
    }
  }

  /** Only once the queue is past its header. */
  final Link openLink() {
    return Objects.requireNonNull(link);
  }

  final long[] header() {
    Signature.setMessageBytes(frame.header, totalBytes);
    return frame.header;
  }
}

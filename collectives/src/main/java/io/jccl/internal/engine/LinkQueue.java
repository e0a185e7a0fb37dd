package io.jccl.internal.engine;

import io.jccl.internal.failure.Signature;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.spi.Link;
import java.io.IOException;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The tasks of one direction of a link. Together they are one message, however short. */
abstract class LinkQueue extends TaskQueue {
  final int peer;
  private final int linkId;
  boolean pastHeader;

  private @Nullable Link link;

  LinkQueue(CallContext context, OpTask[] tasks, int peer, int linkId) {
    super(context, tasks);
    this.peer = peer;
    this.linkId = linkId;
  }

  @Override
  void rewind() {
    super.rewind();
    pastHeader = false;
  }

  @Override
  final boolean advance() throws BrokenLinkException {
    if (link == null) {
      link = context.workspace.links.poll(peer, linkId);
    }
    try {
      return link != null && advance(link);
    } catch (IOException e) {
      throw new BrokenLinkException(peer, e);
    }
  }

  abstract boolean advance(Link open) throws IOException, BrokenLinkException;

  /** Adds the rank at the other end, or those that the network waits for. */
  final void addOtherEnd(BitSet peers) {
    if (link instanceof GroupLink group) {
      group.addOtherRanks(peers);
    } else if (peer != Wire.NETWORK) {
      peers.set(peer);
    }
  }

  /** Only once the queue is past its header. */
  final Link openLink() {
    return Objects.requireNonNull(link);
  }

  final long[] header() {
    Signature.setMessageBytes(context.header, totalBytes);
    return context.header;
  }
}

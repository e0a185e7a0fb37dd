package io.jccl.transports.plugin;

import static io.jccl.presets.NetPlugin.MAX_REQUESTS;

import io.jccl.presets.NetPlugin;
import java.io.IOException;

/**
 * The receiving half of a plugin's link. A <em>message</em> here is what one receive request of the
 * plugin delivers. Each free one of the {@link RequestSlots} has a receive posted, of the slot's
 * whole size, so that the peer can send before this rank has reached its call.
 */
final class PluginReceiver {
  private final RequestSlots slots;

  // These two count messages. The last message that arrived is being read for as long as bytes are
  // left.
  private long posted;
  private long arrived;
  private long front;
  private long leftBytes;

  private long mostPosted = Long.MAX_VALUE;

  PluginReceiver(RequestSlots slots) throws IOException {
    this.slots = slots;
    postReceives();
  }

  long arrivedMessages() {
    return arrived;
  }

  /** Returns how many bytes lie at {@link #front}. */
  long available() throws IOException {
    if (leftBytes > 0) {
      return leftBytes;
    }
    postReceives();
    long bytes = arrived < posted ? slots.test(arrived) : NetPlugin.UNFINISHED;
    if (bytes != NetPlugin.UNFINISHED) {
      if (bytes == 0 || bytes > slots.slotBytes) {
        throw new IOException(
            "%s reports %s bytes for a receive of 1 to %s"
                .formatted(slots.table.name(), bytes, slots.slotBytes));
      }
      front = slots.addressOf(arrived++);
      leftBytes = bytes;
    }
    return leftBytes;
  }

  private void postReceives() throws IOException {
    try {
      while (posted < mostPosted && posted - arrived < MAX_REQUESTS && slots.postReceive(posted)) {
        posted++;
      }
    } catch (IOException e) {
      // The peer may have sent all and hung up, and what it sent is still good.
      if (posted == arrived) {
        throw e;
      }
    }
  }

  boolean hasBytes() {
    return leftBytes > 0;
  }

  /**
   * Posts no further receives than the peer's sends need, and returns how many that makes in all.
   */
  long stopAfter(long sends) {
    mostPosted = Math.max(posted, sends);
    return mostPosted;
  }

  /** Discards what comes. Returns true once the last receive is done. */
  boolean drain() throws IOException {
    do {
      leftBytes = 0;
    } while (available() > 0);
    return arrived == mostPosted;
  }

  long front() {
    return front;
  }

  void consume(long bytes) {
    front += bytes;
    leftBytes -= bytes;
  }
}

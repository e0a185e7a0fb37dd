package io.jccl.transports.plugin;

import static io.jccl.presets.NetPlugin.MAX_REQUESTS;

import io.jccl.presets.NetPlugin;
import io.jccl.spi.Span;
import java.io.IOException;

/**
 * The sending half of a plugin's link. Bytes gather in a <em>message</em>, which here is one send
 * request of the plugin. A full or flushed message is queued, posted when the plugin takes it, and
 * finished. No element and no header lies across two messages.
 */
final class PluginSender {
  private final RequestSlots slots;
  private final int[] sizes = new int[MAX_REQUESTS];
  private int gatheredBytes;

  // These count messages. Until the sender stops, finished <= posted <= queued.
  private long queued;
  private long posted;
  private long finished;

  private boolean isStopped;
  private boolean wasFlushed;

  PluginSender(RequestSlots slots) {
    this.slots = slots;
  }

  int slotBytes() {
    return slots.slotBytes;
  }

  long queuedMessages() {
    return queued;
  }

  long finishedMessages() {
    return finished;
  }

  /** Takes the front of {@code source}, if there is room for {@code leastBytes} in one message. */
  long put(Span source, int leastBytes) throws IOException {
    if (isStopped) {
      return 0;
    }
    if (slots.slotBytes - gatheredBytes < leastBytes) {
      enqueue();
    }
    if (finished < queued) {
      advance();
    }
    if (queued - finished == MAX_REQUESTS) {
      return 0;
    }
    long length = Math.min(source.bytes(), (slots.slotBytes - gatheredBytes) & -Long.BYTES);
    source.copyTo(slots.addressOf(queued) + gatheredBytes, length);
    gatheredBytes += (int) length;
    return length;
  }

  /**
   * Returns true only once all messages are finished. The caller must poll until then, since a
   * plugin may move data only inside its {@code test} function.
   */
  boolean flush() throws IOException {
    if (isStopped) {
      return wasFlushed;
    }
    if (gatheredBytes > 0) {
      enqueue();
    }
    advance();
    return finished == queued;
  }

  /** Posts no more data from now on, and returns how many messages have been posted. */
  long stop() {
    if (gatheredBytes > 0) {
      enqueue();
    }
    isStopped = true;
    wasFlushed = finished == queued;
    return posted;
  }

  /**
   * Sends dummy messages, until each of the {@code receives} that the peer has posted has had a
   * message. Returns true once no send is under way.
   */
  boolean fill(long receives) throws IOException {
    while (posted < receives
        && posted - finished < MAX_REQUESTS
        && slots.postSend(posted, Long.BYTES)) {
      posted++;
    }
    testPosted();
    return finished == posted && posted >= receives;
  }

  private void enqueue() {
    sizes[RequestSlots.indexOf(queued++)] = gatheredBytes;
    gatheredBytes = 0;
  }

  private void advance() throws IOException {
    while (posted < queued && slots.postSend(posted, sizes[RequestSlots.indexOf(posted)])) {
      posted++;
    }
    testPosted();
  }

  private void testPosted() throws IOException {
    while (finished < posted && slots.test(finished) != NetPlugin.UNFINISHED) {
      finished++;
    }
  }
}

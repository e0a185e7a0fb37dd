package io.jccl.internal.gpu;

import io.jccl.internal.gpu.Connection.Side;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;

/**
 * Mirrors a connection over a link: posts and their chunks go one way, acknowledgements the other.
 * A kernel reuses a slot only when the far kernel has consumed it, so whatever arrives has room,
 * and one link serves all channels. It knows nothing of calls, so a graph needs nothing from it.
 */
final class Relay implements Pump {
  // The Mailbox of program.h, and the Post of post.cuh, in words.
  private static final int MAILBOX = Side.MAILBOX_BYTES / Long.BYTES;
  private static final int ACKS = 0;
  private static final int POSTS = 32;
  private static final int POST_STRIDE = 8;
  private static final int POST_WORDS = 6;
  private static final long PAYLOAD = (1L << 56) - 1;

  // A frame starts with the post's last three words, and the first of those has room for these.
  private static final int CHANNEL_SHIFT = 24;
  private static final int KIND_SHIFT = 40;
  private static final long FRAMING = 0xffffffL << CHANNEL_SHIFT;
  private static final long CHUNK = 0;
  private static final long ACK = 1;
  private static final long END = 2;

  private enum Stage {
    IDLE,
    FIRST_HEADER,
    SECOND_HEADER,
    BYTES
  }

  /** One direction, and the frame that is under way in it. */
  private final class Flow {
    final SharedWords mailboxes;
    final long slots;
    final long[] posts = new long[fleet.channels];
    final long[] first = new long[Link.HEADER_WORDS];
    final long[] second = new long[Link.HEADER_WORDS];
    final Span left = new Span();
    Stage stage = Stage.IDLE;
    int channel;
    boolean ended;

    Flow(SharedWords mailboxes, long slots) {
      this.mailboxes = mailboxes;
      this.slots = slots;
    }

    int postIndex() {
      return channel * MAILBOX + POSTS + (int) (posts[channel] % Fleet.SLOTS) * POST_STRIDE;
    }

    long kind() {
      return first[0] >> KIND_SHIFT & 0xff;
    }

    void pointAtChunk() {
      long slot = (long) channel * Fleet.SLOTS + posts[channel] % Fleet.SLOTS;
      long start = slots + slot * (fleet.slotBytes + Side.SLOT_PADDING) + (first[1] & PAYLOAD);
      left.pointAt(start, first[2] & PAYLOAD);
    }

    void skip(long bytes) {
      left.pointAt(left.address() + bytes, left.bytes() - bytes);
    }
  }

  private final int peer;
  private final Link link;
  private final Fleet fleet;
  private final Flow in;
  private final Flow out;
  private final long[] acksSent;
  private boolean flushed = true;

  Relay(
      int peer,
      Link link,
      Fleet fleet,
      SharedWords inMailboxes,
      long inSlots,
      SharedWords outMailboxes,
      long outSlots) {
    this.peer = peer;
    this.link = link;
    this.fleet = fleet;
    this.in = new Flow(inMailboxes, inSlots);
    this.out = new Flow(outMailboxes, outSlots);
    this.acksSent = new long[fleet.channels];
  }

  @Override
  public int peer() {
    return peer;
  }

  @Override
  public boolean carriesData() {
    return true;
  }

  @Override
  public boolean advance(boolean closing) throws IOException {
    boolean advanced = false;
    for (int step = 0; step < 4 * fleet.channels; step++) {
      boolean sent = send(closing);
      boolean received = receive();
      if (!sent && !received) {
        break;
      }
      advanced = true;
    }
    flushed = flushed || link.flush();
    return advanced;
  }

  private boolean send(boolean closing) throws IOException {
    switch (out.stage) {
      case IDLE -> {
        if (out.ended || !(findFrame() || end(closing))) {
          return false;
        }
        out.stage = Stage.FIRST_HEADER;
      }
      case FIRST_HEADER -> {
        if (!link.sendHeader(out.first)) {
          return false;
        }
        out.ended = out.kind() == END;
        out.stage = out.kind() == CHUNK ? Stage.SECOND_HEADER : Stage.IDLE;
      }
      case SECOND_HEADER -> {
        if (!link.sendHeader(out.second)) {
          return false;
        }
        out.stage = Stage.BYTES;
      }
      case BYTES -> {
        long taken = out.left.bytes() == 0 ? 0 : link.send(out.left, true);
        out.skip(taken);
        if (out.left.bytes() == 0) {
          out.stage = Stage.IDLE;
        } else if (taken == 0) {
          return false;
        }
      }
    }
    flushed = false;
    return true;
  }

  /** The channels take turns. */
  private boolean findFrame() {
    for (int i = 0; i < fleet.channels && !in.ended; i++) {
      out.channel = (out.channel + 1) % fleet.channels;
      long acks = out.mailboxes.get(out.channel * MAILBOX + ACKS);
      if (acks != acksSent[out.channel]) {
        acksSent[out.channel] = acks;
        out.first[0] = framing(ACK);
        out.first[1] = acks;
        return true;
      }
      if (takePost()) {
        return true;
      }
    }
    return false;
  }

  private long framing(long kind) {
    return kind << KIND_SHIFT | (long) out.channel << CHANNEL_SHIFT;
  }

  private boolean takePost() {
    long stamp = out.posts[out.channel] / Fleet.SLOTS % 255 + 1;
    for (int i = 0; i < POST_WORDS; i++) {
      long word = out.mailboxes.get(out.postIndex() + i);
      if (word >>> 56 != stamp) {
        return false;
      }
      (i < Link.HEADER_WORDS ? out.second : out.first)[i % Link.HEADER_WORDS] = word;
    }
    out.first[0] |= framing(CHUNK);
    out.pointAtChunk();
    out.posts[out.channel]++;
    return true;
  }

  /** Each end answers the other's end with its own, so neither closes the link on unread bytes. */
  private boolean end(boolean closing) {
    out.first[0] = framing(END);
    return closing || in.ended;
  }

  private boolean receive() throws IOException {
    switch (in.stage) {
      case IDLE, FIRST_HEADER -> {
        if (in.ended || !link.receiveHeader(in.first)) {
          return false;
        }
        startFrame();
      }
      case SECOND_HEADER -> {
        if (!link.receiveHeader(in.second)) {
          return false;
        }
        in.stage = Stage.BYTES;
      }
      case BYTES -> {
        long taken = in.left.bytes() == 0 ? 0 : link.receive(in.left);
        in.skip(taken);
        if (in.left.bytes() > 0) {
          return taken > 0;
        }
        post();
      }
    }
    return true;
  }

  private void startFrame() throws IOException {
    in.channel = (int) (in.first[0] >> CHANNEL_SHIFT) & 0xffff;
    boolean fits = (in.first[1] & PAYLOAD) < 16 && (in.first[2] & PAYLOAD) <= fleet.slotBytes;
    if (in.channel >= fleet.channels || in.kind() > END || (in.kind() == CHUNK && !fits)) {
      throw new IOException("it carried a frame that fits no slot");
    }
    if (in.kind() == CHUNK) {
      in.pointAtChunk();
      in.stage = Stage.SECOND_HEADER;
    } else if (in.kind() == ACK) {
      in.mailboxes.set(in.channel * MAILBOX + ACKS, in.first[1]);
    } else {
      in.ended = true;
    }
  }

  private void post() {
    in.first[0] &= ~FRAMING;
    for (int i = 0; i < POST_WORDS; i++) {
      long[] header = i < Link.HEADER_WORDS ? in.second : in.first;
      in.mailboxes.set(in.postIndex() + i, header[i % Link.HEADER_WORDS]);
    }
    in.posts[in.channel]++;
    in.stage = Stage.IDLE;
  }

  @Override
  public boolean isDrained() {
    return in.ended && out.ended && flushed;
  }

  @Override
  public void stop() {
    link.recall();
  }
}

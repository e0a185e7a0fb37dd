package io.jccl.internal.gpu;

import static io.jccl.spi.Link.HEADER_WORDS;

import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.util.Arrays;

/**
 * Carries a {@link GpuConnection} over an ordinary link, for kernels that cannot reach each other's
 * memory. It sends the chunks that this rank's kernel posts in its FIFOs, posts those that arrive,
 * and passes acknowledgements back. A kernel reuses a slot only when the peer's kernel has consumed
 * it, so every chunk that arrives finds a free slot. No channel can therefore block another, and
 * one link serves them all. The proxy knows nothing of calls, so it serves graphs too.
 *
 * <p>A <em>frame</em> is one message of the link. The top bits of its header's last word hold its
 * kind and its channel.
 */
final class LinkProxy implements ProxyTask {
  private static final int KIND_SHIFT = 62;
  private static final int CHANNEL_SHIFT = 54;
  private static final long PAYLOAD_BITS = (1L << CHANNEL_SHIFT) - 1;

  /** A frame of this kind says which call the channel's chunks belong to from now on. */
  private static final int SIGNATURE = 0;

  /** A frame of this kind says where in its slot a chunk starts, and how many bytes follow. */
  private static final int CHUNK = 1;

  private static final int ACK = 2;
  private static final int END = 3;

  private enum Stage {
    IDLE,
    HEADER,
    BYTES
  }

  /** One direction, and the frame that is under way in it. */
  private final class Direction {
    final Fifos fifos;
    final long[][] signatures = new long[layout.channels][HEADER_WORDS];
    final long[] header = new long[HEADER_WORDS];
    final Span left = new Span();
    Stage stage = Stage.IDLE;
    int channel;
    boolean ended;

    Direction(Fifos fifos) {
      this.fifos = fifos;
    }

    int kind() {
      return (int) (header[2] >>> KIND_SHIFT);
    }

    void skip(long bytes) {
      left.pointAt(left.address() + bytes, left.bytes() - bytes);
    }
  }

  private final int peer;
  private final Link link;
  private final GpuLayout layout;
  private final Direction in;
  private final Direction out;
  private final long[] acksSent;
  private final long[] signature = new long[HEADER_WORDS];
  private boolean holdsChunk;
  private boolean flushed = true;

  LinkProxy(int peer, Link link, GpuLayout layout, Fifos incoming, Fifos outgoing) {
    this.peer = peer;
    this.link = link;
    this.layout = layout;
    this.in = new Direction(incoming);
    this.out = new Direction(outgoing);
    this.acksSent = new long[layout.channels];
  }

  @Override
  public int peer() {
    return peer;
  }

  @Override
  public boolean advance(boolean closing) throws IOException {
    boolean advanced = false;
    for (int step = 0; step < 4 * layout.channels; step++) {
      boolean sent = send(closing);
      boolean received = receive();
      if (!sent && !received) {
        break;
      }
      advanced = true;
    }
    return advanced;
  }

  private boolean send(boolean closing) throws IOException {
    switch (out.stage) {
      case IDLE -> {
        flushed = flushed || link.flush();
        return flushed && !out.ended && findFrame(closing);
      }
      case HEADER -> {
        if (!link.sendHeader(out.header)) {
          return false;
        }
        flushed = false;
        out.ended = out.kind() == END;
        out.stage = out.kind() == CHUNK && out.left.bytes() > 0 ? Stage.BYTES : Stage.IDLE;
        return true;
      }
      default -> {
        long taken = link.send(out.left, true);
        out.skip(taken);
        out.stage = out.left.bytes() == 0 ? Stage.IDLE : Stage.BYTES;
        return taken > 0;
      }
    }
  }

  /** Prepares the next frame to send, if there is one. The channels are served round-robin. */
  private boolean findFrame(boolean closing) {
    for (int i = 0; i < layout.channels && !in.ended && !holdsChunk; i++) {
      out.channel = (out.channel + 1) % layout.channels;
      long acks = out.fifos.acks(out.channel);
      if (acks != acksSent[out.channel]) {
        acksSent[out.channel] = acks;
        return frame(ACK, acks, 0, 0);
      }
      holdsChunk = out.fifos.take(out.channel, signature, out.left);
    }
    if (!holdsChunk) {
      // Each end answers the other's END frame with its own, so neither closes with bytes unread.
      return (closing || in.ended) && frame(END, 0, 0, 0);
    }
    if (!Arrays.equals(signature, out.signatures[out.channel])) {
      System.arraycopy(signature, 0, out.signatures[out.channel], 0, HEADER_WORDS);
      return frame(SIGNATURE, signature[0], signature[1], signature[2]);
    }
    holdsChunk = false;
    return frame(CHUNK, out.left.address() % GpuLayout.PACK_BYTES, out.left.bytes(), 0);
  }

  private boolean frame(long kind, long first, long second, long third) {
    out.header[0] = first;
    out.header[1] = second;
    out.header[2] = kind << KIND_SHIFT | (long) out.channel << CHANNEL_SHIFT | third;
    out.stage = Stage.HEADER;
    return true;
  }

  private boolean receive() throws IOException {
    if (in.stage == Stage.IDLE) {
      if (in.ended || !link.receiveHeader(in.header)) {
        return false;
      }
      startFrame();
      return true;
    }
    long taken = in.left.bytes() == 0 ? 0 : link.receive(in.left);
    in.skip(taken);
    if (in.left.bytes() > 0) {
      return taken > 0;
    }
    in.fifos.put(in.channel, in.signatures[in.channel], in.header[0], in.header[1]);
    in.stage = Stage.IDLE;
    return true;
  }

  private void startFrame() throws IOException {
    long[] header = in.header;
    in.channel = (int) (header[2] >> CHANNEL_SHIFT) & 0xff;
    boolean fits =
        Long.compareUnsigned(header[0], GpuLayout.PACK_BYTES) < 0
            && Long.compareUnsigned(header[1], layout.slotBytes) <= 0;
    if (in.channel >= layout.channels || (in.kind() == CHUNK && !fits)) {
      throw new IOException("it carried a frame that fits no slot");
    }
    switch (in.kind()) {
      case SIGNATURE -> {
        header[2] &= PAYLOAD_BITS;
        System.arraycopy(header, 0, in.signatures[in.channel], 0, HEADER_WORDS);
      }
      case CHUNK -> {
        in.left.pointAt(in.fifos.nextSlot(in.channel) + header[0], header[1]);
        in.stage = Stage.BYTES;
      }
      case ACK -> in.fifos.setAcks(in.channel, header[0]);
      default -> in.ended = true;
    }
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

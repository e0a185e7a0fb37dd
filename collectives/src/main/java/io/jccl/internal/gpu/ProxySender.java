package io.jccl.internal.gpu;

import static io.jccl.spi.Link.HEADER_WORDS;

import io.jccl.spi.GpuLink;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import java.util.Arrays;

/**
 * The outgoing half of a {@link LinkProxy}. It never waits for a frame to arrive before it sends
 * the next, so every slot of every channel can be in flight at once.
 */
final class ProxySender {
  private enum Stage {
    IDLE,
    HEADER,
    BYTES
  }

  private final Link link;
  private final int channels;
  private final Fifos outgoing;
  private final Fifos incoming;
  private final long[][] signaturesSent;
  private final long[] acksSent;
  private final long[] signature = new long[HEADER_WORDS];
  private final long[] header = new long[HEADER_WORDS];
  private final Span chunk = new Span();
  private Stage stage = Stage.IDLE;
  private int channel;
  private boolean holdsChunk;
  private boolean hasEnded;
  private boolean isFlushed = true;
  private long chunks;
  private long maxInFlight;

  ProxySender(Link link, int channels, Fifos outgoing, Fifos incoming) {
    this.link = link;
    this.channels = channels;
    this.outgoing = outgoing;
    this.incoming = incoming;
    signaturesSent = new long[channels][HEADER_WORDS];
    acksSent = new long[channels];
  }

  /**
   * Takes one step, and returns false if there is none to take now.
   *
   * @param closing whether to send the last frame once the kernel has no more
   * @param peerHasEnded whether to send that frame at once
   */
  boolean step(boolean closing, boolean peerHasEnded) throws IOException {
    return switch (stage) {
      case IDLE -> !hasEnded && findFrame(closing, peerHasEnded);
      case HEADER -> sendHeader();
      case BYTES -> sendBytes();
    };
  }

  /** Makes the link send the frames that it has buffered. */
  void flush() throws IOException {
    isFlushed = isFlushed || link.flush();
  }

  private boolean sendHeader() throws IOException {
    boolean hasBytes = ProxyFrame.kindOf(header) == ProxyFrame.CHUNK && chunk.bytes() > 0;
    boolean isSent =
        (hasBytes && link instanceof GpuLink direct)
            ? direct.sendChunk(
                header, chunk.address() - outgoing.slots.address(), (int) chunk.bytes())
            : link.sendHeader(header);
    if (isSent) {
      isFlushed = false;
      hasEnded = ProxyFrame.kindOf(header) == ProxyFrame.END;
      stage = (hasBytes && !(link instanceof GpuLink)) ? Stage.BYTES : Stage.IDLE;
    }
    return isSent;
  }

  private boolean sendBytes() throws IOException {
    long taken = link.send(chunk, /* allowsZeroCopy= */ false);
    chunk.pointAt(chunk.address() + taken, chunk.bytes() - taken);
    stage = chunk.bytes() == 0 ? Stage.IDLE : Stage.BYTES;
    isFlushed = false;
    return taken > 0;
  }

  /** Prepares the next frame, if there is one. The channels are served round-robin. */
  private boolean findFrame(boolean closing, boolean peerHasEnded) {
    for (int i = 0; i < channels && !peerHasEnded && !holdsChunk; i++) {
      channel = (channel + 1) % channels;
      long acks = outgoing.acks(channel);
      if (acks != acksSent[channel]) {
        acksSent[channel] = acks;
        return frame(ProxyFrame.ACK, acks, 0, 0);
      }
      holdsChunk = outgoing.take(channel, signature, chunk);
    }
    if (!holdsChunk) {
      // Each end answers the other's END frame with its own, so neither closes with bytes unread.
      return (closing || peerHasEnded) && frame(ProxyFrame.END, 0, 0, 0);
    }
    if (!Arrays.equals(signature, signaturesSent[channel])) {
      System.arraycopy(signature, 0, signaturesSent[channel], 0, HEADER_WORDS);
      return frame(ProxyFrame.SIGNATURE, signature[0], signature[1], signature[2]);
    }
    holdsChunk = false;
    countChunk();
    return frame(ProxyFrame.CHUNK, chunk.address() % GpuLayout.PACK_BYTES, chunk.bytes(), 0);
  }

  private void countChunk() {
    long inFlight = ++chunks;
    for (int each = 0; each < channels; each++) {
      inFlight -= incoming.acks(each);
    }
    maxInFlight = Math.max(maxInFlight, inFlight);
  }

  private boolean frame(int kind, long first, long second, long third) {
    ProxyFrame.fill(header, kind, channel, first, second, third);
    stage = Stage.HEADER;
    return true;
  }

  boolean isDrained() {
    return hasEnded && isFlushed;
  }

  /**
   * Says how many chunks were sent, and the most that were in flight at once. A chunk is in flight
   * until the peer's kernel has acknowledged it.
   */
  String describe() {
    return "%s chunks, with up to %s of %s slots in flight"
        .formatted(chunks, maxInFlight, channels * GpuLayout.SLOTS);
  }
}

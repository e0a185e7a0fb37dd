package io.jccl.internal.gpu;

import io.jccl.internal.gpu.GpuConnection.Side;
import io.jccl.internal.memory.Allocation;
import io.jccl.spi.Span;

/**
 * The host's side of one direction of a {@link GpuConnection}, in pinned memory. Each channel has a
 * struct Fifo of program.h. A <em>post</em> in a FIFO announces a chunk in one of the channel's
 * slots. Each word of a post has a <em>stamp</em> in its top byte, which changes with each use of
 * the slot, so the words may arrive in any order.
 */
final class Fifos {
  // These index the words of struct Post in post.cuh. Words 0 to 2 are the call's signature. The
  // stamps overwrite the top bytes of words 0 and 1, so word 3 carries those, and the protocol.
  private static final int TOP_BYTES = 3;
  private static final int START = 4;
  private static final int BYTES = 5;

  private static final int STAMP_SHIFT = 56;
  private static final long PAYLOAD = (1L << STAMP_SHIFT) - 1;
  private static final int FIFO_WORDS = Side.FIFO_BYTES / Long.BYTES;
  private static final int POSTS = 32;
  private static final int POST_STRIDE = 8;

  final Allocation slots;
  private final PinnedWords words;
  private final GpuLayout layout;
  private final long[] post = new long[BYTES + 1];

  /** For each channel, how many posts the host has taken or made. */
  private final long[] posts;

  Fifos(Allocation pinned, Allocation slots, GpuLayout layout) {
    this.words = new PinnedWords(pinned);
    this.slots = slots;
    this.layout = layout;
    this.posts = new long[layout.channels];
  }

  Side side() {
    return new Side(words.address, slots.address(), 0);
  }

  /** How many posts of the opposite direction have been consumed, as acknowledged in this FIFO. */
  long acks(int channel) {
    return words.get(channel * FIFO_WORDS);
  }

  void setAcks(int channel, long count) {
    words.set(channel * FIFO_WORDS, count);
  }

  long posts(int channel) {
    return posts[channel];
  }

  /** The address of the slot that goes with the channel's next post. */
  long nextSlot(int channel) {
    long slot = (long) channel * GpuLayout.SLOTS + posts[channel] % GpuLayout.SLOTS;
    return slots.address() + slot * (layout.slotBytes + Side.SLOT_PADDING);
  }

  /** Reads a kernel's next post, if there is one, and points {@code chunk} at its bytes. */
  boolean take(int channel, long[] signature, Span chunk) {
    for (int i = 0; i < post.length; i++) {
      long word = words.get(nextPost(channel) + i);
      if ((word & ~PAYLOAD) != stamp(channel)) {
        return false;
      }
      post[i] = word & PAYLOAD;
    }
    signature[0] = post[0] | (post[TOP_BYTES] & 0xff) << STAMP_SHIFT;
    signature[1] = post[1] | (post[TOP_BYTES] >> 8 & 0xff) << STAMP_SHIFT;
    signature[2] = post[2];
    chunk.pointAt(nextSlot(channel) + post[START], post[BYTES]);
    posts[channel]++;
    return true;
  }

  /** Posts the chunk that lies in the next slot, in the Simple format, for the kernel to take. */
  void put(int channel, long[] signature, long start, long bytes) {
    System.arraycopy(signature, 0, post, 0, TOP_BYTES);
    post[TOP_BYTES] = signature[0] >>> STAMP_SHIFT | signature[1] >>> STAMP_SHIFT << 8;
    post[START] = start;
    post[BYTES] = bytes;
    for (int i = 0; i < post.length; i++) {
      words.set(nextPost(channel) + i, (post[i] & PAYLOAD) | stamp(channel));
    }
    posts[channel]++;
  }

  private int nextPost(int channel) {
    return channel * FIFO_WORDS + POSTS + (int) (posts[channel] % GpuLayout.SLOTS) * POST_STRIDE;
  }

  private long stamp(int channel) {
    return (posts[channel] / GpuLayout.SLOTS % 255 + 1) << STAMP_SHIFT;
  }
}

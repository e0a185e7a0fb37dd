package io.jccl.internal.gpu;

/**
 * The header of one message between two {@link LinkProxy} ends. The top bits of its last word hold
 * its kind and its channel.
 */
final class ProxyFrame {
  /** A frame of this kind says which call the channel's chunks belong to from now on. */
  static final int SIGNATURE = 0;

  /** A frame of this kind says where in its slot a chunk starts, and how many bytes it has. */
  static final int CHUNK = 1;

  /** A frame of this kind says how many of the channel's chunks the kernel has consumed. */
  static final int ACK = 2;

  /** A frame of this kind is the sender's last. */
  static final int END = 3;

  private static final int KIND_SHIFT = 62;
  private static final int CHANNEL_SHIFT = 54;

  private ProxyFrame() {}

  static void fill(long[] header, long kind, int channel, long first, long second, long third) {
    header[0] = first;
    header[1] = second;
    header[2] = kind << KIND_SHIFT | (long) channel << CHANNEL_SHIFT | third;
  }

  static int kindOf(long[] header) {
    return (int) (header[2] >>> KIND_SHIFT);
  }

  static int channelOf(long[] header) {
    return (int) (header[2] >> CHANNEL_SHIFT) & 0xff;
  }

  static long thirdOf(long[] header) {
    return header[2] & (1L << CHANNEL_SHIFT) - 1;
  }
}

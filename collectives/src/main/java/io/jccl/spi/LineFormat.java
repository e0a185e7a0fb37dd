package io.jccl.spi;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The low-latency protocols, LL and LL128, send data in lines, each of which carries a flag beside
 * its payload, so that the reader needs no separate signal. Lines lie at multiples of 8 bytes.
 */
public enum LineFormat {
  /**
   * A line is two words, each with 4 bytes of payload and a 32-bit flag. A word is stored whole.
   */
  LL(16, 8) {
    @Override
    public void pack(ByteBuffer payload, int from, ByteBuffer wire, int to, long flag) {
      long data = (long) WORDS.get(payload, from);
      WORDS.setOpaque(wire, to, flag << 32 | (data & 0xffff_ffffL));
      WORDS.setOpaque(wire, to + 8, flag << 32 | data >>> 32);
    }

    @Override
    public boolean unpack(ByteBuffer wire, int from, long flag, ByteBuffer payload, int to) {
      long low = (long) WORDS.getOpaque(wire, from);
      long high = (long) WORDS.getOpaque(wire, from + 8);
      if ((int) (low >>> 32) != (int) flag || (int) (high >>> 32) != (int) flag) {
        return false;
      }
      WORDS.set(payload, to, high << 32 | (low & 0xffff_ffffL));
      return true;
    }
  },

  /**
   * A line is fifteen words of payload and then a 64-bit flag. No processor promises to store 128
   * bytes whole, so the flag goes last, with release, and is read first, with acquire.
   */
  LL128(128, 120) {
    @Override
    public void pack(ByteBuffer payload, int from, ByteBuffer wire, int to, long flag) {
      copyWords(payload, from, wire, to);
      WORDS.setRelease(wire, to + payloadBytes, flag);
    }

    @Override
    public boolean unpack(ByteBuffer wire, int from, long flag, ByteBuffer payload, int to) {
      if ((long) WORDS.getAcquire(wire, from + payloadBytes) != flag) {
        return false;
      }
      copyWords(wire, from, payload, to);
      return true;
    }
  };

  private static final VarHandle WORDS =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  /** The size of a line on the wire. */
  public final int lineBytes;

  /** The bytes of data that a line carries. */
  public final int payloadBytes;

  LineFormat(int lineBytes, int payloadBytes) {
    this.lineBytes = lineBytes;
    this.payloadBytes = payloadBytes;
  }

  /** Writes one line with the given flag. {@code from} and {@code to} are offsets in bytes. */
  public abstract void pack(ByteBuffer payload, int from, ByteBuffer wire, int to, long flag);

  /**
   * Reads one line. If the line does not bear this flag yet, this copies nothing and returns false.
   */
  public abstract boolean unpack(ByteBuffer wire, int from, long flag, ByteBuffer payload, int to);

  private static void copyWords(ByteBuffer source, int from, ByteBuffer target, int to) {
    for (int offset = 0; offset < 120; offset += Long.BYTES) {
      WORDS.set(target, to + offset, (long) WORDS.get(source, from + offset));
    }
  }
}

package io.jccl.internal.protocol;

import io.jccl.internal.settings.Protocol;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** How a line holds its payload and its flag. Lines lie at multiples of 8 bytes. */
public enum LineFormat {
  /** Two words, each 4 bytes of payload and then a 32-bit flag. A word is stored whole. */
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
   * Fifteen words of payload, then a 64-bit flag. No processor promises to store 128 bytes whole,
   * so the flag goes last, with release, and is read first, with acquire.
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

  public final int lineBytes;
  public final int payloadBytes;

  LineFormat(int lineBytes, int payloadBytes) {
    this.lineBytes = lineBytes;
    this.payloadBytes = payloadBytes;
  }

  /** For any protocol but Simple, which has no lines. */
  public static LineFormat of(Protocol protocol) {
    return valueOf(protocol.name());
  }

  public abstract void pack(ByteBuffer payload, int from, ByteBuffer wire, int to, long flag);

  /** Returns false, and copies nothing, if the line does not bear this flag yet. */
  public abstract boolean unpack(ByteBuffer wire, int from, long flag, ByteBuffer payload, int to);

  private static void copyWords(ByteBuffer source, int from, ByteBuffer target, int to) {
    for (int offset = 0; offset < 120; offset += Long.BYTES) {
      WORDS.set(target, to + offset, (long) WORDS.get(source, from + offset));
    }
  }
}

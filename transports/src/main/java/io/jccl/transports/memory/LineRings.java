package io.jccl.transports.memory;

import io.jccl.presets.HostKernels;
import io.jccl.spi.LineCarrier;
import io.jccl.spi.LineFormat;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Carries the lines of the low-latency protocols LL and LL128 through the data areas of two {@link
 * RingMemory}s. A <em>line</em> is a few bytes of data with a flag that says that they have
 * arrived, so the reader polls the lines themselves.
 *
 * <p>A line's flag is the number of its lap, which counts the writer's trips around the ring. Every
 * lap writes every line, so a stale flag is always one lap old and cannot pass for a fresh one,
 * even when a 32-bit flag wraps around.
 */
final class LineRings implements LineCarrier {
  private final LineFormat format;
  private final Runnable unmap;
  private final Cursor out;
  private final Cursor in;
  private long knownConsumed;

  /** This rank's position in one of the two rings. */
  private final class Cursor {
    final RingMemory ring;
    final ByteBuffer lines;
    final int capacity;
    long count;
    long lap;
    private int line;

    Cursor(RingMemory ring, long firstLap) {
      this.ring = ring;
      this.lines = HostKernels.bufferAt(ring.dataAddress, ring.dataBytes);
      this.capacity = ring.dataBytes / format.lineBytes;
      this.lap = firstLap;
    }

    int offset() {
      return line * format.lineBytes;
    }

    void step() {
      count++;
      if (++line == capacity) {
        line = 0;
        lap++;
      }
    }
  }

  /** The flag of {@code firstLap} must not be zero, since fresh memory holds zeros. */
  LineRings(
      LineFormat format, RingMemory outgoing, RingMemory incoming, long firstLap, Runnable unmap) {
    this.format = format;
    this.unmap = unmap;
    this.out = new Cursor(outgoing, firstLap);
    this.in = new Cursor(incoming, firstLap);
  }

  @Override
  public int write(ByteBuffer payload, int from, int lines) throws IOException {
    if (out.count + lines - knownConsumed > out.capacity) {
      knownConsumed = out.ring.consumedOf(out.count);
    }
    int count = (int) Math.min(lines, out.capacity - (out.count - knownConsumed));
    for (int i = 0; i < count; i++) {
      format.pack(payload, from + i * format.payloadBytes, out.lines, out.offset(), out.lap);
      out.step();
    }
    return count;
  }

  @Override
  public boolean flush() {
    return true;
  }

  @Override
  public int read(ByteBuffer payload, int to, int lines) throws IOException {
    // Whether the writer has closed is read before the lines are. A writer that had closed by then
    // has written all its lines, so finding none means that none will come.
    boolean closed = in.ring.isWriterClosed();
    int count = 0;
    while (count < lines
        && format.unpack(
            in.lines, in.offset(), in.lap, payload, to + count * format.payloadBytes)) {
      in.step();
      count++;
    }
    if (count > 0) {
      in.ring.setConsumed(in.count);
    } else if (closed) {
      throw RingMemory.closedByPeer();
    }
    return count;
  }

  @Override
  public void close() {
    out.ring.closeWriter();
    in.ring.closeReader();
    unmap.run();
  }
}

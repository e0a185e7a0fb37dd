package io.jccl.transports.memory;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.protocol.LineFormat;
import io.jccl.internal.protocol.LineLink;
import io.jccl.internal.settings.Protocol;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import java.util.function.BiFunction;

/**
 * Lays a link over memory that both ranks have mapped: the lower rank's ring, then the higher's.
 */
final class MemoryLinks {

  private MemoryLinks() {}

  static long footprint(Pairing pairing) {
    return 2 * Ring.footprint(pairing.bufferBytes());
  }

  /** {@code loans} gets the outgoing ring and the incoming one. */
  static Link over(
      long address, Pairing pairing, BiFunction<Ring, Ring, Loans> loans, Runnable unmap) {
    boolean lower = pairing.rank() < pairing.peer();
    long half = footprint(pairing) / 2;
    Ring outgoing = new Ring(lower ? address : address + half, pairing.bufferBytes());
    Ring incoming = new Ring(lower ? address + half : address, pairing.bufferBytes());
    Protocol protocol = ((InternalPairing) pairing).protocol();
    if (protocol != Protocol.SIMPLE) {
      LineFormat format = LineFormat.of(protocol);
      return new LineLink(format, new LineRings(format, outgoing, incoming, 1, unmap));
    }
    return new RingLink(outgoing, incoming, loans.apply(outgoing, incoming), unmap);
  }
}

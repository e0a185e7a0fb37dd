package io.jccl.transports.memory;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.protocol.LineFormat;
import io.jccl.internal.protocol.LineLink;
import io.jccl.internal.settings.Protocol;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import org.jspecify.annotations.Nullable;

/**
 * Lays a link over memory that both ranks have mapped: the lower rank's ring, then the higher's.
 */
final class MemoryLinks {
  /** One for each rank's own memory. */
  record Loans(Loan ofLower, Loan ofHigher) {}

  private MemoryLinks() {}

  static long footprint(Pairing pairing) {
    return 2 * Ring.footprint(pairing.bufferBytes());
  }

  static Link over(long address, Pairing pairing, @Nullable Loans loans, Runnable unmap) {
    boolean lower = pairing.rank() < pairing.peer();
    long half = footprint(pairing) / 2;
    Ring outgoing = new Ring(lower ? address : address + half, pairing.bufferBytes());
    Ring incoming = new Ring(lower ? address + half : address, pairing.bufferBytes());
    Protocol protocol = ((InternalPairing) pairing).protocol();
    if (protocol != Protocol.SIMPLE) {
      LineFormat format = LineFormat.of(protocol);
      return new LineLink(format, new LineRings(format, outgoing, incoming, 1, unmap));
    }
    Loan mine = loans == null ? null : lower ? loans.ofLower() : loans.ofHigher();
    Loan theirs = loans == null ? null : lower ? loans.ofHigher() : loans.ofLower();
    return new RingLink(new RingWriter(outgoing, mine), new RingReader(incoming, theirs), unmap);
  }
}

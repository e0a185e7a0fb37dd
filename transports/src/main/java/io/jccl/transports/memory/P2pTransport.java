package io.jccl.transports.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Links ranks of one JVM. They read each other's buffers in place, and copy only small parts. */
public final class P2pTransport implements Transport {
  private record Offer(Allocation rings, ThreadLoans loansOfLower) {}

  /** From the lower rank to the higher, under a name that travels between them. */
  private static final Map<String, Offer> OFFERS = new ConcurrentHashMap<>();

  @Override
  public String name() {
    return "P2P";
  }

  @Override
  public int priority() {
    return 100;
  }

  @Override
  public @Nullable Link connect(Pairing pairing) throws IOException {
    if (!pairing.sameProcess()
        || ((InternalPairing) pairing).settings().get(SettingsTable.P2P_DISABLE)) {
      return null;
    }
    return pairing.rank() < pairing.peer() ? offer(pairing) : accept(pairing);
  }

  private static Link offer(Pairing pairing) throws IOException {
    String name = UUID.randomUUID().toString();
    try (Allocation rings = Allocation.of(MemoryLinks.footprint(pairing))) {
      Offer offer =
          new Offer(rings, new ThreadLoans(new ThreadLoans.Loan(), new ThreadLoans.Loan()));
      OFFERS.put(name, offer);
      pairing.exchange(name.getBytes(UTF_8));
      // The peer answers this once it holds the rings.
      pairing.exchange(new byte[0]);
      return linkOver(offer, pairing);
    } finally {
      OFFERS.remove(name);
    }
  }

  private static Link accept(Pairing pairing) throws IOException {
    Link link = linkOver(OFFERS.get(new String(pairing.exchange(new byte[0]), UTF_8)), pairing);
    try {
      pairing.exchange(new byte[0]);
      return link;
    } catch (IOException | RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private static Link linkOver(@Nullable Offer offer, Pairing pairing) throws IOException {
    if (offer == null || !offer.rings().tryRetain()) {
      throw new IOException("the peer has withdrawn its offer");
    }
    Loans loans =
        pairing.rank() < pairing.peer() ? offer.loansOfLower() : offer.loansOfLower().ofOtherEnd();
    return MemoryLinks.over(
        offer.rings().address(), pairing, (outgoing, incoming) -> loans, offer.rings()::release);
  }
}

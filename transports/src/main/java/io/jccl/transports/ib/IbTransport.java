package io.jccl.transports.ib;

import io.jccl.spi.HostMemory;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import io.jccl.spi.TransportContext;
import io.jccl.transports.ib.RdmaHandshake.RefusedException;
import io.jccl.transports.ib.RdmaPort.Gid;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.commons.lang3.function.FailableSupplier;
import org.jspecify.annotations.Nullable;

/** Links ranks by RDMA, over InfiniBand or RoCE. A port is opened when a link first takes it. */
public final class IbTransport implements Transport {
  private record OpenPort(ProtectionDomain domain, RegistrationCache registrations) {}

  private static final int TRIAL_BYTES = 32 << 20;

  private final FailableSupplier<Verbs, IOException> library;

  /**
   * A port is opened once for each GID. The key holds the fallback GID, or none for the GID that
   * the settings choose.
   */
  private final Map<Map.Entry<RdmaPort, Optional<Gid>>, OpenPort> opened = new HashMap<>();

  /** Once a fallback GID has worked, later links do not wait for the default GID to fail. */
  private volatile boolean prefersFallback;

  private List<RdmaPort> ports = List.of();
  private @Nullable TransportContext context;

  public IbTransport() {
    this(Verbs::load);
  }

  IbTransport(FailableSupplier<Verbs, IOException> library) {

    this.library = library;
  }

  /**
   * Opens a port, and registers as much memory as a few links would. It returns what it did, for
   * {@code jccl doctor}.
   */
  public static String tryOut(Path port, TransportContext context) throws IOException {
    var named = new RdmaPort(port);
    try (var domain =
            new ProtectionDomain(Verbs.load(), named, PortAddress.gidOf(named, context), context);
        HostMemory memory = context.allocate(TRIAL_BYTES)) {
      domain.deregister(domain.register(memory.address(), memory.bytes()));
      return "opened with GID %s, and registered %s MiB; dma-buf is %s"
          .formatted(
              domain.gid.index(),
              TRIAL_BYTES >> 20,
              domain.supportsDmaBuf() ? "supported" : "not supported");
    }
  }

  @Override
  public String name() {
    return "IB";
  }

  @Override
  public int priority() {
    return 500;
  }

  @Override
  public void start(TransportContext context) throws IOException {
    this.context = context;
    ports = context.rdmaPorts().stream().map(RdmaPort::new).toList();
    context.info("the RDMA ports are " + ports);
  }

  @Override
  public @Nullable Link connect(Pairing pairing) throws IOException {

    RdmaPort port = ports.get(pairing.rdmaPort() % ports.size());
    try {
      return connect(pairing, port);
    } catch (RefusedException e) {
      if (!pairing.context().setting("MCCL_NET").isEmpty()) {
        throw e;
      }
      pairing.warn(
          "RDMA is passed over for a slower network (MCCL_IB_DISABLE=1 spares the attempt): "
              + e.getMessage());
      return null;
    }
  }

  /**
   * Connects with one GID, and if that is refused, with the other. The ends first tell each other
   * whether they have a fallback GID and whether they prefer it, so both try in the same order.
   */
  private Link connect(Pairing pairing, RdmaPort port) throws IOException {
    Optional<Gid> fallback = PortAddress.fallbackOf(port, pairing.context());
    byte[] own = {(byte) (fallback.isPresent() ? 1 : 0), (byte) (prefersFallback ? 1 : 0)};
    byte[] theirs = pairing.exchange(own);
    boolean startsWithFallback = own[1] + theirs[1] > 0;
    try {
      return connect(pairing, port, startsWithFallback ? fallback : Optional.empty());
    } catch (RefusedException e) {
      if (own[0] + theirs[0] == 0) {
        throw e;
      }
      pairing
          .context()
          .info(
              "another GID is tried for rank %s, since %s"
                  .formatted(pairing.peer(), e.getMessage()));
      Link link = connect(pairing, port, startsWithFallback ? Optional.empty() : fallback);
      prefersFallback = !startsWithFallback;
      return link;
    }
  }

  private Link connect(Pairing pairing, RdmaPort port, Optional<Gid> fallback) throws IOException {
    RdmaConnection connection =
        new RdmaHandshake(pairing).open(() -> open(port, fallback).domain());
    return new IbLink(pairing, connection, open(port, fallback).registrations());
  }

  private synchronized OpenPort open(RdmaPort port, Optional<Gid> fallback) throws IOException {
    OpenPort known = opened.get(Map.entry(port, fallback));
    if (known == null) {
      TransportContext settings = Objects.requireNonNull(context);
      Gid gid = fallback.isPresent() ? fallback.get() : PortAddress.gidOf(port, settings);
      ProtectionDomain domain = new ProtectionDomain(library.get(), port, gid, settings);
      known = new OpenPort(domain, new RegistrationCache(domain));
      opened.put(Map.entry(port, fallback), known);
    }
    return known;
  }

  @Override
  public synchronized void close() {
    for (OpenPort port : opened.values()) {
      port.registrations().close();
      port.domain().close();
    }
    opened.clear();
  }
}

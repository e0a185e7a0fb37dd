package io.jccl.transports.ib;

import io.jccl.spi.HostMemory;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import io.jccl.spi.TransportContext;
import io.jccl.transports.ib.RdmaHandshake.RefusedException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.lang3.function.FailableSupplier;
import org.jspecify.annotations.Nullable;

/** Links ranks by RDMA, over InfiniBand or RoCE. A port is opened when a link first takes it. */
public final class IbTransport implements Transport {
  private record OpenPort(ProtectionDomain domain, RegistrationCache registrations) {}

  private static final int TRIAL_BYTES = 32 << 20;

  private final FailableSupplier<Verbs, IOException> library;
  private final Map<RdmaPort, OpenPort> opened = new HashMap<>();
  private List<RdmaPort> ports = List.of();
  private @Nullable TransportContext context;

  public IbTransport() {
    this(Verbs::load);
  }

  IbTransport(FailableSupplier<Verbs, IOException> library) {

    this.library = library;
  }

  /**
   * Opens a port and pins as much as a few links would. It returns what it did, for {@code jccl
   * doctor}.
   */
  public static String tryOut(Path port, TransportContext context) throws IOException {
    try (ProtectionDomain domain = new ProtectionDomain(Verbs.load(), new RdmaPort(port), context);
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
      RdmaConnection connection = new RdmaHandshake(pairing).open(() -> open(port).domain());
      return new IbLink(pairing, connection, open(port).registrations());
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

  private synchronized OpenPort open(RdmaPort port) throws IOException {
    OpenPort known = opened.get(port);
    if (known == null) {
      ProtectionDomain domain =
          new ProtectionDomain(library.get(), port, Objects.requireNonNull(context));
      known = new OpenPort(domain, new RegistrationCache(domain));
      opened.put(port, known);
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

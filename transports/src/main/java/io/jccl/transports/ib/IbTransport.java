package io.jccl.transports.ib;

import io.jccl.internal.bootstrap.InternalContext;
import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.machine.Adapters;
import io.jccl.internal.machine.Machine;
import io.jccl.internal.machine.Port;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import io.jccl.spi.TransportContext;
import io.jccl.transports.ib.Handshake.RefusedException;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.function.FailableSupplier;
import org.jspecify.annotations.Nullable;

/** Links ranks by RDMA, over InfiniBand or RoCE. A port is opened when a link first takes it. */
public final class IbTransport implements Transport {
  private record OpenPort(Domain domain, Registrations registrations) {}

  private static final int TRIAL_BYTES = 32 << 20;

  private final Machine machine;
  private final FailableSupplier<Verbs, IOException> library;
  private final Map<Port, OpenPort> opened = new HashMap<>();
  private List<Port> ports = List.of();

  public IbTransport() {
    this(Machine.local(), SystemVerbs::load);
  }

  IbTransport(Machine machine, FailableSupplier<Verbs, IOException> library) {
    this.machine = machine;
    this.library = library;
  }

  /** Opens a port and pins as much as a few links would. Returns what it did, for a report. */
  public static String tryOut(Port port, Settings settings) throws IOException {
    try (Domain domain = new Domain(SystemVerbs.load(), port, settings);
        Allocation memory = Allocation.of(TRIAL_BYTES)) {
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
    return Adapters.NETWORK;
  }

  @Override
  public int priority() {
    return 500;
  }

  @Override
  public void start(TransportContext context) throws IOException {
    Settings settings = ((InternalContext) context).settings();
    Adapters adapters = machine.adapters();
    ports = adapters.usable(settings);
    if (ports.isEmpty()) {
      throw new IOException(adapters.whyNone(settings));
    }
    context.info("the RDMA ports are " + ports);
  }

  @Override
  public @Nullable Link connect(Pairing given) throws IOException {
    InternalPairing pairing = (InternalPairing) given;
    // A port may have gone down or come up since the ranks compared their lists.
    Port port = ports.get(pairing.adapter() % ports.size());
    try {
      Connection connection = new Handshake(pairing).open(() -> open(port, pairing).domain());
      return new IbLink(pairing, connection, open(port, pairing).registrations(), machine);
    } catch (RefusedException e) {
      if (pairing.settings().get(SettingsTable.NET).isPresent()) {
        throw e;
      }
      pairing.warn(
          "RDMA is passed over for a slower network (MCCL_IB_DISABLE=1 spares the attempt): "
              + e.getMessage());
      return null;
    }
  }

  private synchronized OpenPort open(Port port, InternalPairing pairing) throws IOException {
    OpenPort known = opened.get(port);
    if (known == null) {
      Domain domain = new Domain(library.get(), port, pairing.settings());
      known = new OpenPort(domain, new Registrations(domain, pairing::warn));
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

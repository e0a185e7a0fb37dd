package io.jccl.internal.gpu;

import io.jccl.internal.collnet.CollNetLink;
import io.jccl.internal.gpu.GpuConnection.Path;
import io.jccl.internal.gpu.GpuConnection.Side;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Memory;
import io.jccl.internal.gpu.driver.Accelerator.Reach;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.GpuLink;
import io.jccl.spi.GpuMemory;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's half of opening a {@link GpuConnection}. Each end offers memory on its GPU for the
 * other to write to. Unless both can reach that, the data goes through a proxy on the host, over
 * the link that they have just opened.
 *
 * @param atClose takes what must run when the engine closes
 * @param proxies takes the tasks that the watchdog is to run
 */
record GpuConnector(
    HostServices host,
    GpuLayout layout,
    PeerAccess peerAccess,
    Accelerator gpu,
    Consumer<Runnable> atClose,
    Consumer<ProxyTask> proxies) {
  private static final long NO = 0;
  private static final long YES = 1;
  private static final List<Protocol> ONLY_SIMPLE = List.of(Protocol.SIMPLE);

  /**
   * The memory that ranks of this process are offering, by address, so that the peer can retain it.
   */
  private static final Map<Long, Allocation> OFFERED = new ConcurrentHashMap<>();

  GpuConnection connect(Pairing pairing, Link link) throws IOException {
    boolean mayBeDirect = peerAccess.mayBeDirect(host.rank(), pairing.peer());
    GpuConnection direct = bothAgree(pairing, mayBeDirect) ? connectDirectly(pairing) : null;
    return direct != null ? direct : connectThrough(pairing, link);
  }

  private static boolean bothAgree(Pairing pairing, boolean yes) throws IOException {
    return exchange(pairing, new IpcMessage(yes ? YES : NO, 0, new long[0])).kind() == YES && yes;
  }

  private static IpcMessage exchange(Pairing pairing, IpcMessage mine) throws IOException {
    return IpcMessage.of(pairing.exchange(mine.bytes()));
  }

  private @Nullable GpuConnection connectDirectly(Pairing pairing) throws IOException {
    boolean sameGpu = layout.sameGpu(host.rank(), pairing.peer());
    Path path = !pairing.sameProcess() ? Path.IPC : sameGpu ? Path.DIRECT : Path.PEER;
    // A sender picks its protocols by itself, so the receiver makes room for lines if any sender
    // could use them.
    List<Protocol> possible = sameGpu ? protocols(pairing) : allowed();
    Memory kind = path == Path.DIRECT ? Memory.PRIVATE : Memory.SHAREABLE;
    Allocation own = own(kind, Side.bytes(layout, !possible.equals(ONLY_SIMPLE)));
    OFFERED.put(own.address(), own);
    try {
      long there = attach(pairing, path, exchange(pairing, offer(pairing, path, own)));
      if (!bothAgree(pairing, there != 0)) {
        return null;
      }
      IpcMappings mappings = path == Path.IPC ? new IpcMappings(host, gpu, pairing) : null;
      if (mappings != null) {
        atClose.accept(mappings::unmap);
        proxies.accept(mappings);
      }
      return new GpuConnection(
          pairing.peer(),
          path,
          Side.at(own.address(), layout),
          Side.at(there, layout),
          protocols(pairing),
          layout,
          mappings);
    } finally {
      OFFERED.remove(own.address());
    }
  }

  private IpcMessage offer(Pairing pairing, Path path, Allocation own) {
    try {
      long[] handle = path == Path.IPC ? gpu.export(own.address()) : new long[0];
      return new IpcMessage(YES, own.address(), handle);
    } catch (DeviceException e) {
      return new IpcMessage(refuse(pairing, e), 0, new long[0]);
    }
  }

  /**
   * Returns the address in this process of the memory that the peer offers, or 0 if it is out of
   * reach.
   */
  private long attach(Pairing pairing, Path path, IpcMessage offer) {
    try {
      if (offer.kind() == NO) {
        return 0;
      }
      if (path == Path.IPC) {
        long address = gpu.openImport(offer.words());
        atClose.accept(() -> gpu.closeImport(address));
        return address;
      }
      if (path == Path.PEER) {
        gpu.enablePeer(peerAccess.gpuOf(pairing.peer()).orElseThrow());
      }
      Allocation offered = OFFERED.get(offer.number());
      if (offered == null || !offered.tryRetain()) {
        return 0;
      }
      // The peer's memory is retained, since this rank may write its last acknowledgement after the
      // peer has closed.
      atClose.accept(offered::release);
      return offered.address();
    } catch (DeviceException e) {
      return refuse(pairing, e);
    }
  }

  private static long refuse(Pairing pairing, DeviceException why) {
    pairing.warn(
        "%s, so data for rank %s goes through host memory"
            .formatted(why.getMessage(), pairing.peer()));
    return NO;
  }

  private List<Protocol> allowed() {
    return host.settings().get(SettingsTable.PROTO).protocols();
  }

  /**
   * Returns the protocols to send in. Two ranks on one GPU use Simple if it is allowed, since its
   * fence is cheap there and it can send zero-copy. LL128 is used between GPUs only where a store
   * of 128 bytes is sure to arrive whole.
   */
  private List<Protocol> protocols(Pairing pairing) {
    int peer = pairing.peer();
    if (layout.sameGpu(host.rank(), peer)) {
      return allowed().contains(Protocol.SIMPLE) ? ONLY_SIMPLE : allowed();
    }
    boolean storesStayWhole =
        gpu.card().capability() == layout.cardOf(peer).capability()
            && peerAccess.reach(host.rank(), peer).equals(Optional.of(Reach.NVLINK));
    List<Protocol> safe =
        allowed().stream().filter(one -> storesStayWhole || one != Protocol.LL128).toList();
    if (safe.isEmpty()) {
      pairing.warn(
          "MCCL_PROTO allows only LL128, which could tear on the way to rank %s; it takes Simple"
              .formatted(peer));
    }
    return safe.isEmpty() ? ONLY_SIMPLE : safe;
  }

  /**
   * Connects through a proxy on the host. The link applies the allowed protocols, so the kernel
   * uses Simple.
   */
  private GpuConnection connectThrough(Pairing pairing, Link link) throws IOException {
    Fifos in = fifos(slots(link, false));
    Fifos out = fifos(slots(link, true));
    // From here on only the watchdog's thread may use the link, and the pairing, which a link may
    // poll.
    proxies.accept(new LinkProxy(pairing.peer(), link, layout, in, out));
    Path path = in.slots.isShareable() || out.slots.isShareable() ? Path.NIC : Path.HOST;
    return new GpuConnection(
        pairing.peer(), path, in.side(), out.side(), ONLY_SIMPLE, layout, null);
  }

  GpuConnection connect(CollNetLink link) {
    long bytes = Side.slotsBytes(layout) / layout.channels;
    Fifos in = fifos(own(Memory.PINNED, bytes));
    Fifos out = fifos(own(Memory.PINNED, bytes));
    CollNetProxy proxy = new CollNetProxy(link, layout, in, out);
    proxies.accept(proxy);
    return new GpuConnection(
        proxy.peer(), Path.COLLNET, in.side(), out.side(), ONLY_SIMPLE, layout, null);
  }

  private Fifos fifos(Allocation slots) {
    return new Fifos(own(Memory.PINNED, Side.fifosBytes(layout)), slots, layout);
  }

  /**
   * Allocates one direction's slots: on the GPU if the link can move such memory, or else pinned.
   */
  private Allocation slots(Link link, boolean sends) throws IOException {
    if (link instanceof GpuLink direct) {
      Allocation slots = own(Memory.SHAREABLE, Side.slotsBytes(layout));
      IntSupplier dmaBuf = () -> gpu.dmaBuf(slots.address(), slots.bytes());
      var memory =
          new GpuMemory(gpu.toString(), gpu.card().busId(), slots.address(), slots.bytes(), dmaBuf);
      if (direct.register(memory, sends)) {
        return slots;
      }
      // Another thread frees the memory, since that waits for this GPU's kernels, which may be
      // waiting for this very connection.
      host.threads().newThread(slots::close).start();
    }
    return own(Memory.PINNED, Side.slotsBytes(layout));
  }

  private Allocation own(Memory memory, long bytes) {
    Allocation allocation = Allocation.of(gpu, memory, bytes);
    atClose.accept(allocation::close);
    return allocation;
  }
}

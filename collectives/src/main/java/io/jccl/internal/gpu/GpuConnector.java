package io.jccl.internal.gpu;

import io.jccl.internal.collnet.CollNetLink;
import io.jccl.internal.gpu.GpuConnection.Path;
import io.jccl.internal.gpu.GpuConnection.Side;
import io.jccl.internal.gpu.Reserve.Need;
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
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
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
 * @param proxies takes the tasks that the watchdog is to run
 */
record GpuConnector(
    HostServices host,
    GpuLayout layout,
    PeerAccess peerAccess,
    Accelerator gpu,
    EngineMemory memory,
    Consumer<ProxyTask> proxies) {
  private static final long NO = 0;
  private static final long YES = 1;

  /** The reserve has connections for the collectives of one lane, and for sends and receives. */
  private static final int RESERVED_LANES = 2;

  /**
   * The reserve has at most this many connections through a proxy, since a rank exchanges data with
   * few of the ranks that it cannot reach directly.
   */
  private static final int RESERVED_PROXIES = 8;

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

  /** Exchanges each end's yes or no, and returns whether both said yes. */
  private static boolean bothAgree(Pairing pairing, boolean yes) throws IOException {
    return exchange(pairing, new IpcMessage(yes ? YES : NO, 0, new long[0])).kind() == YES && yes;
  }

  private static IpcMessage exchange(Pairing pairing, IpcMessage mine) throws IOException {
    return IpcMessage.of(pairing.exchange(mine.bytes()));
  }

  /**
   * Enables the peer access of a rank of this process, and returns the memory that its connections
   * are likely to take.
   */
  List<Need> prepare(int rank, Accelerator theirs) {
    List<Need> needs = new ArrayList<>();
    int proxied = 0;
    for (int peer = 0; peer < layout.size(); peer++) {
      if (peer != rank && peerAccess.mayBeDirect(rank, peer)) {
        needs.addAll(Collections.nCopies(RESERVED_LANES, directNeed(theirs, rank, peer)));
        if (layout.sameProcess(rank, peer) && !layout.sameGpu(rank, peer)) {
          enablePeerIfPossible(theirs, peer);
        }
      } else if (peer != rank) {
        proxied += RESERVED_LANES;
      }
    }
    int directions = 2 * Math.min(RESERVED_PROXIES, proxied);
    needs.addAll(
        Collections.nCopies(directions, new Need(theirs, Memory.PINNED, Side.fifosBytes(layout))));
    for (Memory kind : List.of(Memory.PINNED, Memory.SHAREABLE)) {
      needs.addAll(
          Collections.nCopies(directions, new Need(theirs, kind, Side.slotsBytes(layout))));
    }
    return needs;
  }

  private void enablePeerIfPossible(Accelerator from, int peer) {
    try {
      from.enablePeer(peerAccess.gpuOf(peer).orElseThrow());
    } catch (DeviceException e) {
      // Opening the connection fails in the same way, and then warns and takes another path.
    }
  }

  /**
   * Returns the memory of one end of a direct connection. The sender picks the protocol by itself,
   * so there is room for lines wherever the settings allow LL or LL128.
   */
  private Need directNeed(Accelerator on, int rank, int peer) {
    boolean sameGpu = layout.sameGpu(rank, peer);
    boolean hasLines = !(sameGpu ? protocolsWithinGpu() : allowed()).equals(ONLY_SIMPLE);
    Memory kind = sameGpu && layout.sameProcess(rank, peer) ? Memory.PRIVATE : Memory.SHAREABLE;
    return new Need(on, kind, Side.bytes(layout, hasLines));
  }

  /** Returns null at both ends if either cannot reach the other's memory. */
  private @Nullable GpuConnection connectDirectly(Pairing pairing) throws IOException {
    boolean sameGpu = layout.sameGpu(host.rank(), pairing.peer());
    Path path = !pairing.sameProcess() ? Path.IPC : sameGpu ? Path.DIRECT : Path.PEER;
    Need need = directNeed(gpu, host.rank(), pairing.peer());
    Allocation own = memory.take(need.kind(), need.bytes());
    ImportLock lock = null;
    if (path == Path.IPC) {
      var folder = Paths.get(host.settings().get(SettingsTable.SHM_DIR));
      lock =
          ImportLock.exchange(
              pairing, folder, e -> refuse(pairing, "CUDA IPC cannot lock a file: " + e));
      if (lock == null) {
        return null;
      }
      gpu.addImporter(own.address(), lock::isHeldByPeer);
    }
    IpcMappings mappings = lock == null ? null : new IpcMappings(host, gpu, pairing, lock);
    OFFERED.put(own.address(), own);
    long[] peerAddress = {0};
    try {
      peerAddress[0] = attach(pairing, path, exchange(pairing, offer(pairing, path, own)));
      if (!bothAgree(pairing, peerAddress[0] != 0)) {
        return null;
      }
      if (mappings != null) {
        proxies.accept(mappings);
      }
      return new GpuConnection(
          pairing.peer(),
          path,
          Side.at(own.address(), layout),
          Side.at(peerAddress[0], layout),
          protocols(pairing),
          layout,
          mappings);
    } finally {
      OFFERED.remove(own.address());
      if (mappings != null) {
        memory.atClose(() -> mappings.unmap(peerAddress[0]));
      }
    }
  }

  private IpcMessage offer(Pairing pairing, Path path, Allocation own) {
    try {
      long[] handle = path == Path.IPC ? gpu.export(own.address()) : new long[0];
      return new IpcMessage(YES, own.address(), handle);
    } catch (DeviceException e) {
      return new IpcMessage(refuse(pairing, String.valueOf(e.getMessage())), 0, new long[0]);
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
        return gpu.openImport(offer.words());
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
      memory.atClose(offered::release);
      return offered.address();
    } catch (DeviceException e) {
      return refuse(pairing, String.valueOf(e.getMessage()));
    }
  }

  private static long refuse(Pairing pairing, String why) {
    pairing.warn("%s, so data for rank %s goes through host memory".formatted(why, pairing.peer()));
    return NO;
  }

  private List<Protocol> allowed() {
    return host.settings().get(SettingsTable.PROTO).protocols();
  }

  /** Within a GPU, Simple is preferred: its fence is cheap there, and it can send zero-copy. */
  private List<Protocol> protocolsWithinGpu() {
    return allowed().contains(Protocol.SIMPLE) ? ONLY_SIMPLE : allowed();
  }

  /**
   * Returns the protocols to send in. LL128 is used between GPUs only where a store of 128 bytes is
   * sure to arrive whole.
   */
  private List<Protocol> protocols(Pairing pairing) {
    int peer = pairing.peer();
    if (layout.sameGpu(host.rank(), peer)) {
      return protocolsWithinGpu();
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
    if (link instanceof GpuLink direct) {
      direct.connectSlots(out.slots.address(), in.slots.address(), Side.slotsBytes(layout));
    }
    // From here on only the watchdog's thread may use the link.
    proxies.accept(new LinkProxy(pairing.peer(), link, layout, in, out, host.log()));
    Path path = in.slots.isShareable() || out.slots.isShareable() ? Path.NIC : Path.HOST;
    return new GpuConnection(
        pairing.peer(), path, in.side(), out.side(), ONLY_SIMPLE, layout, null);
  }

  GpuConnection connect(CollNetLink link) {
    long bytes = Side.slotsBytes(layout) / layout.channels;
    Fifos in = fifos(memory.take(Memory.PINNED, bytes));
    Fifos out = fifos(memory.take(Memory.PINNED, bytes));
    CollNetProxy proxy = new CollNetProxy(link, layout, in, out);
    proxies.accept(proxy);
    return new GpuConnection(
        proxy.peer(), Path.COLLNET, in.side(), out.side(), ONLY_SIMPLE, layout, null);
  }

  private Fifos fifos(Allocation slots) {
    return new Fifos(memory.take(Memory.PINNED, Side.fifosBytes(layout)), slots, layout);
  }

  /**
   * Allocates one direction's slots: on the GPU if the link can move such memory, or else pinned.
   */
  private Allocation slots(Link link, boolean sends) throws IOException {
    if (link instanceof GpuLink direct) {
      Allocation slots = memory.take(Memory.SHAREABLE, Side.slotsBytes(layout));
      IntSupplier dmaBuf = () -> gpu.dmaBuf(slots.address(), slots.bytes());
      var offered =
          new GpuMemory(gpu.toString(), gpu.card().busId(), slots.address(), slots.bytes(), dmaBuf);
      if (direct.register(offered, sends)) {
        return slots;
      }
      slots.close();
    }
    return memory.take(Memory.PINNED, Side.slotsBytes(layout));
  }
}

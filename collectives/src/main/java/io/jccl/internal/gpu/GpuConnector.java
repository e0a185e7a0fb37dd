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
 * One rank's half of opening connections. Each end offers memory on its GPU for the other to write
 * to; unless both can, they go through the host and the link that they have just opened.
 */
record GpuConnector(
    HostServices rank,
    GpuLayout fleet,
    PeerAccess neighbours,
    Accelerator gpu,
    Consumer<Runnable> atClose,
    Consumer<ProxyTask> pumps) {
  private static final long NO = 0;
  private static final long YES = 1;
  private static final List<Protocol> ONLY_SIMPLE = List.of(Protocol.SIMPLE);

  /** By address, while a peer in this process may come for it. */
  private static final Map<Long, Allocation> OFFERED = new ConcurrentHashMap<>();

  GpuConnection connect(Pairing pairing, Link link) throws IOException {
    boolean mayBeDirect = neighbours.mayBeDirect(rank.number(), pairing.peer());
    GpuConnection direct = bothSay(pairing, mayBeDirect) ? connectDirectly(pairing) : null;
    return direct != null ? direct : connectThrough(pairing, link);
  }

  private static boolean bothSay(Pairing pairing, boolean yes) throws IOException {
    return exchange(pairing, new IpcMessage(yes ? YES : NO, 0, new long[0])).kind() == YES && yes;
  }

  private static IpcMessage exchange(Pairing pairing, IpcMessage mine) throws IOException {
    return IpcMessage.of(pairing.exchange(mine.bytes()));
  }

  private @Nullable GpuConnection connectDirectly(Pairing pairing) throws IOException {
    boolean sameGpu = fleet.sameGpu(rank.number(), pairing.peer());
    Path path = !pairing.sameProcess() ? Path.IPC : sameGpu ? Path.DIRECT : Path.PEER;
    // Which protocols a sender picks is its own affair, so there are lines if any end could.
    List<Protocol> possible = sameGpu ? protocols(pairing) : allowed();
    Memory kind = path == Path.DIRECT ? Memory.PRIVATE : Memory.SHAREABLE;
    Allocation own = own(kind, Side.bytes(fleet, !possible.equals(ONLY_SIMPLE)));
    OFFERED.put(own.address(), own);
    try {
      long there = attach(pairing, path, exchange(pairing, offer(pairing, path, own)));
      if (!bothSay(pairing, there != 0)) {
        return null;
      }
      IpcMappings loans = path == Path.IPC ? new IpcMappings(rank, gpu, pairing) : null;
      if (loans != null) {
        atClose.accept(loans::unmap);
        pumps.accept(loans);
      }
      return new GpuConnection(
          pairing.peer(),
          path,
          Side.at(own.address(), fleet),
          Side.at(there, fleet),
          protocols(pairing),
          fleet,
          loans);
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

  /** Returns the address here of what the peer offers, or 0. */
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
        gpu.enablePeer(neighbours.gpuOf(pairing.peer()).orElseThrow());
      }
      Allocation offered = OFFERED.get(offer.number());
      if (offered == null || !offered.tryRetain()) {
        return 0;
      }
      // This rank's last acknowledgement may come after the peer has closed.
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
    return rank.settings().get(SettingsTable.PROTO).protocols();
  }

  /** Within a GPU a fence is cheap, and Simple can lend. */
  private List<Protocol> protocols(Pairing pairing) {
    int peer = pairing.peer();
    if (fleet.sameGpu(rank.number(), peer)) {
      return allowed().contains(Protocol.SIMPLE) ? ONLY_SIMPLE : allowed();
    }
    boolean storesStayWhole =
        gpu.card().capability() == fleet.cardOf(peer).capability()
            && neighbours.reach(rank.number(), peer).equals(Optional.of(Reach.NVLINK));
    List<Protocol> safe =
        allowed().stream().filter(one -> storesStayWhole || one != Protocol.LL128).toList();
    if (safe.isEmpty()) {
      pairing.warn(
          "MCCL_PROTO allows only LL128, which could tear on the way to rank %s; it takes Simple"
              .formatted(peer));
    }
    return safe.isEmpty() ? ONLY_SIMPLE : safe;
  }

  /** The link speaks the allowed protocols; the kernel only has to reach the host. */
  private GpuConnection connectThrough(Pairing pairing, Link link) throws IOException {
    Mailboxes in = mailboxes(slots(link, false));
    Mailboxes out = mailboxes(slots(link, true));
    // From here on the link is the watchdog's, and so is the pairing, which a link may poll.
    pumps.accept(new LinkProxy(pairing.peer(), link, fleet, in, out));
    Path path = in.slots.isShareable() || out.slots.isShareable() ? Path.NIC : Path.HOST;
    return new GpuConnection(pairing.peer(), path, in.side(), out.side(), ONLY_SIMPLE, fleet, null);
  }

  GpuConnection connect(CollNetLink link) {
    long bytes = Side.slotsBytes(fleet) / fleet.channels;
    Mailboxes in = mailboxes(own(Memory.PINNED, bytes));
    Mailboxes out = mailboxes(own(Memory.PINNED, bytes));
    CollNetProxy reducer = new CollNetProxy(link, fleet, in, out);
    pumps.accept(reducer);
    return new GpuConnection(
        reducer.peer(), Path.COLLNET, in.side(), out.side(), ONLY_SIMPLE, fleet, null);
  }

  private Mailboxes mailboxes(Allocation slots) {
    return new Mailboxes(own(Memory.PINNED, Side.mailboxesBytes(fleet)), slots, fleet);
  }

  private Allocation slots(Link link, boolean sends) throws IOException {
    if (link instanceof GpuLink direct) {
      Allocation slots = own(Memory.SHAREABLE, Side.slotsBytes(fleet));
      IntSupplier dmaBuf = () -> gpu.dmaBuf(slots.address(), slots.bytes());
      var memory =
          new GpuMemory(gpu.toString(), gpu.card().busId(), slots.address(), slots.bytes(), dmaBuf);
      if (direct.register(memory, sends)) {
        return slots;
      }
      // Freeing waits for this GPU's kernels, which may wait for this very connection's peer.
      rank.threads().newThread(slots::close).start();
    }
    return own(Memory.PINNED, Side.slotsBytes(fleet));
  }

  private Allocation own(Memory memory, long bytes) {
    Allocation allocation = Allocation.of(gpu, memory, bytes);
    atClose.accept(allocation::close);
    return allocation;
  }
}

package io.jccl.internal.gpu;

import io.jccl.internal.bootstrap.InternalPairing;
import io.jccl.internal.device.Accelerator;
import io.jccl.internal.device.Accelerator.Memory;
import io.jccl.internal.device.Accelerator.Reach;
import io.jccl.internal.device.Backend;
import io.jccl.internal.device.Card;
import io.jccl.internal.device.DeviceException;
import io.jccl.internal.device.DeviceLink;
import io.jccl.internal.gpu.Connection.Path;
import io.jccl.internal.gpu.Connection.Side;
import io.jccl.internal.machine.DirectAccess;
import io.jccl.internal.machine.Machine;
import io.jccl.internal.machine.Topology;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Level;
import io.jccl.internal.settings.Protocol;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Link;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's half of opening a connection. Each end offers memory on its GPU for the other to write
 * to; unless both can, they go through the host and the link that they have just opened.
 */
final class Connector {
  private static final long NO = 0;
  private static final long YES = 1;

  /** By address, while a peer in this process may come for it. */
  private static final Map<Long, Allocation> OFFERED = new ConcurrentHashMap<>();

  private final Rank rank;
  private final Fleet fleet;
  private final Accelerator gpu;
  private final InternalPairing pairing;
  private final Consumer<Runnable> atClose;
  private final Consumer<Pump> pumps;
  private final Card theirs;
  private final boolean sameGpu;

  /** The peer's GPU, if it is another one and this process sees it. */
  private final Optional<Accelerator> other;

  Connector(
      Rank rank,
      Fleet fleet,
      Accelerator gpu,
      InternalPairing pairing,
      Consumer<Runnable> atClose,
      Consumer<Pump> pumps) {
    this.rank = rank;
    this.fleet = fleet;
    this.gpu = gpu;
    this.pairing = pairing;
    this.atClose = atClose;
    this.pumps = pumps;
    theirs = fleet.cardOf(pairing.peer());
    sameGpu = fleet.sameGpu(rank.number(), pairing.peer());
    other =
        Backend.current().gpus().stream()
            .filter(one -> !sameGpu && one.card().uuid().equals(theirs.uuid()))
            .findFirst();
  }

  Connection connect(Link link) throws IOException {
    Connection direct = bothSay(mayBeDirect()) ? connectDirectly() : null;
    return direct != null ? direct : connectThrough(link);
  }

  private boolean bothSay(boolean yes) throws IOException {
    return exchange(new Note(yes ? YES : NO, 0, new long[0])).kind() == YES && yes;
  }

  private Note exchange(Note mine) throws IOException {
    return Note.of(pairing.exchange(mine.bytes()));
  }

  private boolean mayBeDirect() {
    return pairing.sameHost()
        && other.filter(peer -> gpu.reach(peer) == Reach.NONE).isEmpty()
        && settingsAllowP2p();
  }

  private boolean settingsAllowP2p() {
    Topology topology = Machine.local().topology(rank.settings(), List.of(), warning -> {});
    DirectAccess access = new DirectAccess(topology, rank.settings());
    if (sameGpu) {
      return access.p2pLevel() != Level.LOC;
    }
    // A GPU that this process cannot place counts as far away.
    return topology
        .find(theirs.busId())
        .map(peer -> access.usesP2p(topology.find(gpu.busId()).orElseThrow(), peer))
        .orElse(access.p2pLevel() == Level.SYS);
  }

  private @Nullable Connection connectDirectly() throws IOException {
    Path path = !pairing.sameProcess() ? Path.IPC : sameGpu ? Path.DIRECT : Path.PEER;
    // Which protocols a sender picks is its own affair, so there are lines if any end could.
    boolean hasLines = allowed().stream().anyMatch(protocol -> protocol != Protocol.SIMPLE);
    Memory kind = path == Path.DIRECT ? Memory.PRIVATE : Memory.SHAREABLE;
    Allocation own = Allocation.of(gpu, kind, Side.bytes(fleet, hasLines));
    atClose.accept(own::close);
    OFFERED.put(own.address(), own);
    try {
      long there = attach(path, exchange(offer(path, own)));
      if (!bothSay(there != 0)) {
        return null;
      }
      Loans loans = path == Path.IPC && sameGpu ? new Loans(rank, gpu, pairing) : null;
      if (loans != null) {
        atClose.accept(loans::unmap);
        pumps.accept(loans);
      }
      return new Connection(
          path, Side.at(own.address(), fleet), Side.at(there, fleet), protocols(), fleet, loans);
    } finally {
      OFFERED.remove(own.address());
    }
  }

  private Note offer(Path path, Allocation own) {
    try {
      long[] handle = path == Path.IPC ? gpu.export(own.address()) : new long[0];
      return new Note(YES, own.address(), handle);
    } catch (DeviceException e) {
      return new Note(refuse(e), 0, new long[0]);
    }
  }

  /** Returns the address here of what the peer offers, or 0. */
  private long attach(Path path, Note offer) {
    try {
      if (offer.kind() == NO) {
        return 0;
      }
      if (path == Path.IPC) {
        long address = gpu.openImport(offer.words());
        atClose.accept(() -> gpu.closeImport(address));
        return address;
      }
      other.ifPresent(gpu::enablePeer);
      Allocation offered = OFFERED.get(offer.number());
      if (offered == null || !offered.tryRetain()) {
        return 0;
      }
      // This rank's last acknowledgement may come after the peer has closed.
      atClose.accept(offered::release);
      return offered.address();
    } catch (DeviceException e) {
      return refuse(e);
    }
  }

  private long refuse(DeviceException why) {
    pairing.warn(
        "%s, so data for rank %s goes through host memory"
            .formatted(why.getMessage(), pairing.peer()));
    return NO;
  }

  private List<Protocol> allowed() {
    return rank.settings().get(SettingsTable.PROTO).protocols();
  }

  /** Within a GPU a fence is cheap, and Simple can lend. */
  private List<Protocol> protocols() {
    if (sameGpu) {
      return allowed().contains(Protocol.SIMPLE) ? List.of(Protocol.SIMPLE) : allowed();
    }
    boolean storesStayWhole =
        gpu.card().capability() == theirs.capability()
            && other.filter(peer -> gpu.reach(peer) == Reach.NVLINK).isPresent();
    List<Protocol> safe =
        allowed().stream().filter(one -> storesStayWhole || one != Protocol.LL128).toList();
    if (safe.isEmpty()) {
      pairing.warn(
          "MCCL_PROTO allows only LL128, which could tear on the way to rank %s; it takes Simple"
              .formatted(pairing.peer()));
    }
    return safe.isEmpty() ? List.of(Protocol.SIMPLE) : safe;
  }

  /** The link speaks the allowed protocols; the kernel only has to reach the host. */
  private Connection connectThrough(Link link) throws IOException {
    SharedWords inMailboxes = new SharedWords(pinned(Side.mailboxesBytes(fleet)));
    SharedWords outMailboxes = new SharedWords(pinned(Side.mailboxesBytes(fleet)));
    Allocation in = slots(link, false);
    Allocation out = slots(link, true);
    pumps.accept(
        new Relay(
            pairing.peer(), link, fleet, inMailboxes, in.address(), outMailboxes, out.address()));
    // Closing waits for the far relay, so that must exist.
    bothSay(true);
    return new Connection(
        in.isShareable() || out.isShareable() ? Path.NIC : Path.HOST,
        new Side(inMailboxes.address, in.address(), 0),
        new Side(outMailboxes.address, out.address(), 0),
        List.of(Protocol.SIMPLE),
        fleet,
        null);
  }

  private Allocation slots(Link link, boolean sends) throws IOException {
    if (link instanceof DeviceLink direct) {
      Allocation slots = Allocation.of(gpu, Memory.SHAREABLE, Side.slotsBytes(fleet));
      atClose.accept(slots::close);
      if (direct.register(gpu, slots.address(), slots.bytes(), sends)) {
        return slots;
      }
      slots.close();
    }
    return pinned(Side.slotsBytes(fleet));
  }

  private Allocation pinned(long bytes) {
    Allocation allocation = Allocation.of(gpu, Memory.PINNED, bytes);
    atClose.accept(allocation::close);
    return allocation;
  }
}

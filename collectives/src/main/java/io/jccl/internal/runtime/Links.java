package io.jccl.internal.runtime;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.Fault;
import io.jccl.internal.bootstrap.RankList;
import io.jccl.internal.bootstrap.Roll;
import io.jccl.internal.engine.Health;
import io.jccl.internal.engine.Lanes;
import io.jccl.internal.engine.LinkSource;
import io.jccl.internal.engine.Message;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.log.Log;
import io.jccl.internal.runtime.Negotiation.Opened;
import io.jccl.internal.schedule.Place.Wire;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.WiringTuner;
import io.jccl.spi.Link;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's links. One opens when either end first needs it, on a thread of its own at each end, so
 * opening never waits for the peer to reach a call and cannot deadlock with one.
 */
final class Links implements LinkSource {
  /** The control plane's lane for inquiries, which no link has. */
  static final int INQUIRY_LANE = -2;

  private static final class Slot {
    final int peer;
    final int lane;
    final @Nullable Slot older;
    final BlockingQueue<byte[]> inbox = new LinkedBlockingQueue<>();
    volatile @Nullable Opened opened;
    volatile @Nullable Failure failure;

    Slot(int peer, int lane, @Nullable Slot older) {
      this.peer = peer;
      this.lane = lane;
      this.older = older;
    }
  }

  private record Failure(Fault fault, Throwable cause) {}

  final ReducingLinks reducing = new ReducingLinks();

  private List<Transport> transports = List.of();
  private final int messageLane;
  private final Queue<Slot> slots = new ConcurrentLinkedQueue<>();

  /** Per peer, the head of the chain of its lanes. */
  private final AtomicReferenceArray<@Nullable Slot> newestSlots;

  private final List<Thread> openers = new ArrayList<>();

  /** A fast peer can ask for a link before this rank's own join has returned. */
  private final CompletableFuture<Peers> peers = new CompletableFuture<>();

  private final CompletableFuture<Diagnosis> diagnosis = new CompletableFuture<>();
  private final CompletableFuture<RankGpu> gpu = new CompletableFuture<>();

  private Consumer<String> warnings = text -> {};
  private boolean closed;

  Links(int ranks, Settings settings) {
    newestSlots = new AtomicReferenceArray<>(ranks);

    messageLane = Lanes.ofMessages(WiringTuner.bulkProtocol(settings));
  }

  /** Before the rank joins. */
  void startTransports(Settings settings, Log log) {
    warnings = log::advise;
    transports = Transports.start(settings, log);
  }

  List<Transport> transports() {
    return transports;
  }

  void start(Peers joined, Diagnosis own) {
    diagnosis.complete(own);
    peers.complete(joined);
  }

  void serveGpu(RankGpu own) {
    gpu.complete(own);
  }

  void deliver(int peer, int lane, byte[] bytes) {
    if (lane == ReducingLinks.LANE) {
      reducing.hear(bytes);
    } else {
      slotOf(peer, lane).inbox.add(bytes);
    }
  }

  @Override
  public @Nullable Link poll(int peer, int lane) {
    if (peer == Wire.NETWORK) {
      return reducing.get(Lanes.isOnDevice(lane) ? reducing.lanes + Lanes.use(lane) : lane);
    }
    Slot slot = slotOf(peer, lane == Message.LANE ? messageLane : lane);
    Failure failure = slot.failure;
    if (failure != null) {
      throw peers.join().health().failed(failure.fault(), failure.cause());
    }
    Opened opened = slot.opened;
    return opened == null ? null : opened.link();
  }

  private Slot slotOf(int peer, int lane) {
    Slot slot = find(peer, lane);
    return slot != null ? slot : addSlot(peer, lane);
  }

  /** Allocates nothing, since every send and receive comes here. */
  private @Nullable Slot find(int peer, int lane) {
    Slot slot = newestSlots.get(peer);
    while (slot != null && slot.lane != lane) {
      slot = slot.older;
    }
    return slot;
  }

  private synchronized Slot addSlot(int peer, int lane) {
    Slot raced = find(peer, lane);
    if (raced != null) {
      return raced;
    }
    Slot slot = new Slot(peer, lane, newestSlots.get(peer));
    newestSlots.set(peer, slot);
    slots.add(slot);
    if (!closed) {
      Thread opener = new Thread(() -> open(slot), "jccl-link-to-" + peer);
      opener.setDaemon(true);
      opener.start();
      openers.add(opener);
    }
    return slot;
  }

  private void open(Slot slot) {
    try {
      Peers known = peers.join();
      Negotiation negotiation = new Negotiation(known, slot.peer, slot.lane, slot.inbox);
      Opened opened = negotiation.open(transports);
      known
          .log()
          .info(
              Subsystem.INIT,
              "link to rank %s over %s: %s"
                  .formatted(slot.peer, opened.transport(), Lanes.describe(slot.lane)));
      slot.opened = opened;
      if (Lanes.isOnDevice(slot.lane)) {
        gpu.join().connect(negotiation, opened.link());
      }
    } catch (IOException | RuntimeException | Error e) {
      if (!peers.isCancelled()) {
        slot.failure = new Failure(explain(slot.peer, e), e);
      }
    }
  }

  /** Why a link did not open. A peer says goodbye only to ranks that it is connected to. */
  private Fault explain(int peer, Throwable cause) {
    int rank = peers.join().rank();
    Health health = peers.join().health();
    String text =
        "rank %s cannot open a link to rank %s: %s".formatted(rank, peer, cause.getMessage());
    if (Descriptors.explain(cause)) {
      // This rank may be in no call, while the peer waits for its end of the link.
      health.fail(text, cause);
    }
    if (Thread.currentThread().isInterrupted() || health.failure().isPresent()) {
      return Fault.of(Reason.OTHER, text);
    }
    BooleanSupplier hasClosed = () -> hasLeft(peer) || diagnosis.join().presence().gone().get(peer);
    health.awaitExplanation(hasClosed);
    if (hasClosed.getAsBoolean()) {
      String left = "rank %s cannot open a link to rank %s: rank %s has closed its communicator";
      return Fault.of(Reason.ABORTED, peer, left.formatted(rank, peer, peer));
    }
    Roll presence = diagnosis.join().presence();
    if (!presence.gone().isEmpty() && !presence.answered().get(peer)) {
      String hint = ". Rank %s may have closed its communicator, as %s did";
      return Fault.of(Reason.OTHER, text + hint.formatted(peer, RankList.of(presence.gone())));
    }
    return Fault.of(Reason.OTHER, text);
  }

  private Stream<Opened> opened() {
    return slots.stream().map(slot -> slot.opened).filter(Objects::nonNull);
  }

  /** The names of the transports that carry the links opened so far. */
  List<String> transportsInUse() {
    return opened().map(Opened::transport).distinct().sorted().toList();
  }

  @Override
  public void inquire(int peer, byte[] inquiry) {
    // A pair that has a link has a control connection too, so sending will not have to dial.
    if (reducing.isNextHead(peer)
        || slots.stream().anyMatch(slot -> slot.peer == peer && slot.opened != null)) {
      try {
        peers.join().controlPlane().send(peer, INQUIRY_LANE, inquiry);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  @Override
  public void recallAll() {
    for (Slot slot : slots) {
      Opened opened = slot.opened;
      // Another thread drives the links between GPUs, and recalls them itself.
      if (opened != null && !Lanes.isOnDevice(slot.lane)) {
        opened.link().recall();
      }
    }
  }

  @Override
  public boolean hasLeft(int peer) {
    return peers.join().controlPlane().hasLeft(peer);
  }

  /** No call may be running. */
  void close() {
    synchronized (this) {
      closed = true;
    }
    peers.cancel(false);
    gpu.cancel(false);
    openers.forEach(Thread::interrupt);
    openers.forEach(Threads::joinUninterruptibly);
    opened().forEach(opened -> closeOrWarn(opened.link()::close));
    closeOrWarn(reducing::close);
    transports.forEach(transport -> closeOrWarn(transport::close));
  }

  /** A third party's transport must not keep the rest from closing. */
  private void closeOrWarn(Runnable close) {
    try {
      close.run();
    } catch (RuntimeException e) {
      warnings.accept("a transport failed to close: " + e);
    }
  }
}

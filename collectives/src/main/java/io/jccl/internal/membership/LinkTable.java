package io.jccl.internal.membership;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.RankStatuses;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.engine.LinkSource;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.log.Log;
import io.jccl.internal.membership.LinkNegotiation.Opened;
import io.jccl.internal.membership.LinkSlot.Failure;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.WireTuner;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's links, by peer and link id. A link opens when either end first needs it, on the {@link
 * OpeningThreads} of both ends. So opening never waits for the peer to reach a call, and cannot
 * deadlock with one.
 */
public final class LinkTable implements LinkSource {
  /**
   * A call that waits for links wakes this often, since a launcher's cancellation is only a flag.
   */
  private static final long CANCELLATION_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** Makes a connection between two ranks' GPUs out of a link that has just opened for one. */
  public interface GpuLinkListener {
    void onOpened(Pairing pairing, Link link) throws IOException;
  }

  private final NetworkLinks network;

  private List<Transport> transports = List.of();
  private final int messageLinkId;
  private final Queue<LinkSlot> slots = new ConcurrentLinkedQueue<>();

  /** For each peer, the newest slot of a linked list that holds all its links. */
  private final AtomicReferenceArray<@Nullable LinkSlot> newestSlots;

  private final int rank;
  private final long connectTimeoutNanos;
  private final OpeningThreads threads;

  /** The count of links that calls on the host have asked for, and that are not open yet. */
  private final AtomicInteger awaitedLinks = new AtomicInteger();

  private volatile @Nullable Thread waiter;

  /**
   * The threads that open links wait for the membership, since a fast peer can ask for a link
   * before this rank has joined.
   */
  private final CompletableFuture<Membership> membership = new CompletableFuture<>();

  private final CompletableFuture<Diagnosis> diagnosis = new CompletableFuture<>();
  private final CompletableFuture<GpuLinkListener> gpu = new CompletableFuture<>();

  private Consumer<String> warnings = text -> {};

  public LinkTable(int rank, int ranks, Settings settings, NetworkLinks network) {
    this.rank = rank;
    this.threads = new OpeningThreads(rank);
    this.connectTimeoutNanos = settings.get(SettingsTable.CONNECT_TIMEOUT).toNanos();
    this.network = network;
    newestSlots = new AtomicReferenceArray<>(ranks);

    messageLinkId = LinkIds.of(LinkIds.MESSAGE_LANE, 0, WireTuner.bulkProtocol(settings));
  }

  /** Starts the transports, which must happen before the rank joins. */
  void startTransports(Settings settings, Log log) {
    warnings = log::advise;
    transports = TransportLoader.start(settings, log);
  }

  public List<Transport> transports() {
    return transports;
  }

  public void start(Membership joined, Diagnosis own) {
    diagnosis.complete(own);
    membership.complete(joined);
    own.onFailure(this::wakeAll);
  }

  public void passGpuLinksTo(GpuLinkListener listener) {
    gpu.complete(listener);
  }

  void deliver(int peer, int linkId, byte[] bytes) {
    if (linkId == LinkIds.COLLNET_CONTROL) {
      network.onControlMessage(bytes);
    } else if ((linkId & LinkIds.GPU_CONTROL) != 0) {
      slotOf(peer, linkId & ~LinkIds.GPU_CONTROL).gpuInbox.add(bytes);
    } else {
      LinkSlot slot = slotOf(peer, linkId);
      slot.inbox.add(bytes);
      startOpening(slot);
    }
  }

  /** Ends the waits for a peer that has closed or died, each with an error. */
  void onGone(int peer) {
    for (LinkSlot slot = newestSlots.get(peer); slot != null; slot = slot.older) {
      startOpening(slot);
      slot.wake();
    }
  }

  private void wakeAll() {
    slots.forEach(LinkSlot::wake);
    LockSupport.unpark(waiter);
  }

  @Override
  public @Nullable Link poll(int peer, int linkId) {
    if (peer == Wire.NETWORK) {
      return network.get(linkId);
    }
    LinkSlot slot = slotOf(peer, linkId == LinkIds.USER_MESSAGES ? messageLinkId : linkId);
    Failure failure = slot.failure;
    if (failure != null) {
      throw membership.join().health().failed(failure.fault(), failure.cause());
    }
    Opened opened = slot.opened;
    if (opened != null) {
      return opened.link();
    }
    askFor(slot);
    return null;
  }

  private void askFor(LinkSlot slot) {
    if (!slot.requested) {
      slot.requested = true;
      countAsAwaited(slot);
      if (rank < slot.peer) {
        startOpening(slot);
      } else {
        threads.follow(() -> askLeaderToOpen(slot));
      }
    } else if (System.nanoTime() - slot.createdNanos > connectTimeoutNanos) {
      // The lower rank has never begun to open the link. Opening it here times out, which reports
      // that.
      startOpening(slot);
    }
  }

  private void countAsAwaited(LinkSlot slot) {
    if (!LinkIds.isOnDevice(slot.linkId)) {
      awaitedLinks.incrementAndGet();
      slot.awaited.set(true);
      if (slot.opened != null || slot.failure != null) {
        endAwaiting(slot);
      }
    }
  }

  private void endAwaiting(LinkSlot slot) {
    if (slot.awaited.getAndSet(false)
        && (awaitedLinks.decrementAndGet() == 0 || slot.failure != null)) {
      LockSupport.unpark(waiter);
    }
  }

  @Override
  public void awaitOpening() {
    if (awaitedLinks.get() > 0) {
      waiter = Thread.currentThread();
      if (awaitedLinks.get() > 0) {
        LockSupport.parkNanos(CANCELLATION_POLL_NANOS);
      }
      waiter = null;
    }
  }

  private LinkSlot slotOf(int peer, int linkId) {
    LinkSlot slot = find(peer, linkId);
    return slot != null ? slot : addSlot(peer, linkId);
  }

  /** Returns the slot or null. It allocates nothing, since every send and receive comes here. */
  private @Nullable LinkSlot find(int peer, int linkId) {
    LinkSlot slot = newestSlots.get(peer);
    while (slot != null && slot.linkId != linkId) {
      slot = slot.older;
    }
    return slot;
  }

  private synchronized LinkSlot addSlot(int peer, int linkId) {
    LinkSlot raced = find(peer, linkId);
    if (raced != null) {
      return raced;
    }
    LinkSlot slot = new LinkSlot(peer, linkId, newestSlots.get(peer));
    newestSlots.set(peer, slot);
    slots.add(slot);
    return slot;
  }

  private void startOpening(LinkSlot slot) {
    if (slot.started.compareAndSet(false, true)) {
      if (rank < slot.peer) {
        threads.lead(() -> open(slot));
      } else {
        threads.follow(() -> open(slot));
      }
    }
  }

  /** Asks the lower rank to begin. No thread waits here for its answer. */
  private void askLeaderToOpen(LinkSlot slot) {
    try {
      slot.negotiation(membership.join(), transports);
      if (hasLeft(slot.peer)) {
        startOpening(slot);
      }
    } catch (IOException | RuntimeException | Error e) {
      fail(slot, e);
    }
  }

  private void open(LinkSlot slot) {
    try {
      Membership known = membership.join();
      LinkNegotiation negotiation = slot.negotiation(known, transports);
      Opened opened = negotiation.open();
      known
          .log()
          .info(
              Subsystem.INIT,
              "link to rank %s over %s: %s"
                  .formatted(slot.peer, opened.transport(), LinkIds.describe(slot.linkId)));
      slot.opened = opened;
      endAwaiting(slot);
      if (LinkIds.isOnDevice(slot.linkId)) {
        gpu.join().onOpened(slot.gpuPairing(known), opened.link());
      }
    } catch (IOException | RuntimeException | Error e) {
      fail(slot, e);
    }
  }

  private void fail(LinkSlot slot, Throwable cause) {
    if (!membership.isCancelled() && slot.failure == null) {
      slot.failure = new Failure(explain(slot.peer, cause), cause);
      endAwaiting(slot);
    }
  }

  /**
   * Explains why a link did not open. A peer that closes tells only the ranks that it is connected
   * to, so this also asks the other ranks whether it has gone.
   */
  private Fault explain(int peer, Throwable cause) {
    Health health = membership.join().health();
    String text =
        "rank %s cannot open a link to rank %s: %s".formatted(rank, peer, cause.getMessage());
    if (Descriptors.ranOut(cause)) {
      // This rank may be in no call, while the peer waits for its end of the link.
      health.fail(Fault.of(Reason.OTHER, text), cause);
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
    RankStatuses presence = diagnosis.join().presence();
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
  public List<String> transportsInUse() {
    return opened().map(Opened::transport).distinct().sorted().toList();
  }

  @Override
  public void inquire(int peer, byte[] inquiry) {
    // A pair that has a link has a control connection too, so sending does not block to connect.
    if (network.isConnectedTo(peer) || hasLinkTo(peer)) {
      try {
        membership.join().controlPlane().send(peer, LinkIds.INQUIRY, inquiry);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private boolean hasLinkTo(int peer) {
    LinkSlot slot = newestSlots.get(peer);
    while (slot != null && slot.opened == null) {
      slot = slot.older;
    }
    return slot != null;
  }

  @Override
  public void recallAll() {
    for (LinkSlot slot : slots) {
      Opened opened = slot.opened;
      // Another thread drives the links between GPUs, and recalls them itself.
      if (opened != null && !LinkIds.isOnDevice(slot.linkId)) {
        opened.link().recall();
      }
    }
  }

  @Override
  public boolean hasLeft(int peer) {
    return membership.join().controlPlane().hasLeft(peer);
  }

  /** Closes all links and transports. No call may be running. */
  public void close() {
    membership.cancel(false);
    gpu.cancel(false);
    threads.close();
    opened().forEach(opened -> closeOrWarn(opened.link()::close));
    // A transport may still need to hear from its peers while it closes.
    transports.forEach(transport -> closeOrWarn(transport::close));
    closeOrWarn(network::close);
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

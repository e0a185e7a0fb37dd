package io.jccl.internal.membership;

import io.jccl.JcclException.Reason;
import io.jccl.internal.bootstrap.RankStatuses;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.engine.LinkSource;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.failure.RankList;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.log.Descriptors;
import io.jccl.internal.log.Log;
import io.jccl.internal.membership.LinkNegotiation.Opened;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.Subsystem;
import io.jccl.internal.tuner.WireTuner;
import io.jccl.spi.Link;
import io.jccl.spi.Pairing;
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
 * A rank's links, by peer and link id. A link opens when either end first needs it, on a thread of
 * its own at each end. So opening never waits for the peer to reach a call, and cannot deadlock
 * with one.
 */
public final class LinkTable implements LinkSource {
  /**
   * One link, from the first request for it. Its inbox holds the peer's control messages about it.
   */
  private static final class Slot {
    final int peer;
    final int linkId;
    final @Nullable Slot older;
    final BlockingQueue<byte[]> inbox = new LinkedBlockingQueue<>();
    volatile @Nullable Opened opened;
    volatile @Nullable Failure failure;

    Slot(int peer, int linkId, @Nullable Slot older) {
      this.peer = peer;
      this.linkId = linkId;
      this.older = older;
    }
  }

  private record Failure(Fault fault, Throwable cause) {}

  /** Makes a connection between two ranks' GPUs out of a link that has just opened for one. */
  public interface GpuLinkListener {
    void onOpened(Pairing pairing, Link link) throws IOException;
  }

  private final NetworkLinks network;

  private List<Transport> transports = List.of();
  private final int messageLinkId;
  private final Queue<Slot> slots = new ConcurrentLinkedQueue<>();

  /** For each peer, the newest slot of a linked list that holds all its links. */
  private final AtomicReferenceArray<@Nullable Slot> newestSlots;

  private final List<Thread> openers = new ArrayList<>();

  /**
   * The threads that open links wait for the membership, since a fast peer can ask for a link
   * before this rank has joined.
   */
  private final CompletableFuture<Membership> membership = new CompletableFuture<>();

  private final CompletableFuture<Diagnosis> diagnosis = new CompletableFuture<>();
  private final CompletableFuture<GpuLinkListener> gpu = new CompletableFuture<>();

  private Consumer<String> warnings = text -> {};
  private boolean closed;

  public LinkTable(int ranks, Settings settings, NetworkLinks network) {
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
  }

  public void passGpuLinksTo(GpuLinkListener listener) {
    gpu.complete(listener);
  }

  void deliver(int peer, int linkId, byte[] bytes) {
    if (linkId == LinkIds.COLLNET_CONTROL) {
      network.onControlMessage(bytes);
    } else {
      slotOf(peer, linkId).inbox.add(bytes);
    }
  }

  @Override
  public @Nullable Link poll(int peer, int linkId) {
    if (peer == Wire.NETWORK) {
      return network.get(linkId);
    }
    Slot slot = slotOf(peer, linkId == LinkIds.USER_MESSAGES ? messageLinkId : linkId);
    Failure failure = slot.failure;
    if (failure != null) {
      throw membership.join().health().failed(failure.fault(), failure.cause());
    }
    Opened opened = slot.opened;
    return opened == null ? null : opened.link();
  }

  private Slot slotOf(int peer, int linkId) {
    Slot slot = find(peer, linkId);
    return slot != null ? slot : addSlot(peer, linkId);
  }

  /** Returns the slot or null. It allocates nothing, since every send and receive comes here. */
  private @Nullable Slot find(int peer, int linkId) {
    Slot slot = newestSlots.get(peer);
    while (slot != null && slot.linkId != linkId) {
      slot = slot.older;
    }
    return slot;
  }

  private synchronized Slot addSlot(int peer, int linkId) {
    Slot raced = find(peer, linkId);
    if (raced != null) {
      return raced;
    }
    Slot slot = new Slot(peer, linkId, newestSlots.get(peer));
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
      Membership known = membership.join();
      LinkNegotiation negotiation = new LinkNegotiation(known, slot.peer, slot.linkId, slot.inbox);
      Opened opened = negotiation.open(transports);
      known
          .log()
          .info(
              Subsystem.INIT,
              "link to rank %s over %s: %s"
                  .formatted(slot.peer, opened.transport(), LinkIds.describe(slot.linkId)));
      slot.opened = opened;
      if (LinkIds.isOnDevice(slot.linkId)) {
        gpu.join().onOpened(negotiation, opened.link());
      }
    } catch (IOException | RuntimeException | Error e) {
      if (!membership.isCancelled()) {
        slot.failure = new Failure(explain(slot.peer, e), e);
      }
    }
  }

  /**
   * Explains why a link did not open. A peer that closes tells only the ranks that it is connected
   * to, so this also asks the other ranks whether it has gone.
   */
  private Fault explain(int peer, Throwable cause) {
    int rank = membership.join().rank();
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
    if (network.isConnectedTo(peer)
        || slots.stream().anyMatch(slot -> slot.peer == peer && slot.opened != null)) {
      try {
        membership.join().controlPlane().send(peer, LinkIds.INQUIRY, inquiry);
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
    synchronized (this) {
      closed = true;
    }
    membership.cancel(false);
    gpu.cancel(false);
    openers.forEach(Thread::interrupt);
    Uninterruptibles.join(openers, Timeouts.FOR_EVER);
    opened().forEach(opened -> closeOrWarn(opened.link()::close));
    closeOrWarn(network::close);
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

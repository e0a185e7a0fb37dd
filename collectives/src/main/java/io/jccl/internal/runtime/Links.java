package io.jccl.internal.runtime;

import io.jccl.internal.engine.LinkSource;
import io.jccl.internal.runtime.Negotiation.Opened;
import io.jccl.internal.settings.DebugLevel;
import io.jccl.spi.Link;
import io.jccl.spi.Transport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's links. One opens when either end first needs it, on a thread of its own at each end, so
 * opening never waits for the peer to reach a call and cannot deadlock with one.
 */
final class Links implements LinkSource {
  private record Key(int peer, int lane) {}

  private static final class Slot {
    final BlockingQueue<byte[]> inbox = new LinkedBlockingQueue<>();
    volatile @Nullable Opened opened;
    volatile @Nullable Throwable failure;
  }

  private final List<Transport> transports =
      ServiceLoader.load(Transport.class, Transport.class.getClassLoader()).stream()
          .map(ServiceLoader.Provider::get)
          .sorted(Comparator.comparingInt(Transport::priority).thenComparing(Transport::name))
          .toList();
  private final Map<Key, Slot> slots = new ConcurrentHashMap<>();
  private final List<Thread> openers = new ArrayList<>();

  /** A fast peer can ask for a link before this rank's own join has returned. */
  private final CompletableFuture<Peers> peers = new CompletableFuture<>();

  private boolean closed;

  void start(Peers joined) {
    peers.complete(joined);
  }

  void deliver(int peer, int lane, byte[] bytes) {
    slotOf(new Key(peer, lane)).inbox.add(bytes);
  }

  @Override
  public @Nullable Link poll(int peer, int lane) {
    Slot slot = slotOf(new Key(peer, lane));
    Throwable failure = slot.failure;
    if (failure != null) {
      Peers known = peers.join();
      throw known
          .health()
          .failed(
              "rank %s cannot open a link to rank %s: %s"
                  .formatted(known.rank(), peer, failure.getMessage()),
              failure);
    }
    Opened opened = slot.opened;
    return opened == null ? null : opened.link();
  }

  private synchronized Slot slotOf(Key key) {
    Slot slot = slots.get(key);
    if (slot == null) {
      Slot fresh = new Slot();
      slots.put(key, fresh);
      if (!closed) {
        Thread opener = new Thread(() -> open(key, fresh), "jccl-link-to-" + key.peer());
        opener.setDaemon(true);
        opener.start();
        openers.add(opener);
      }
      return fresh;
    }
    return slot;
  }

  private void open(Key key, Slot slot) {
    try {
      Peers known = peers.join();
      Opened opened = new Negotiation(known, key.peer(), key.lane(), slot.inbox).open(transports);
      known
          .log()
          .print(
              DebugLevel.INFO,
              "link to rank %s, lane %s, over %s"
                  .formatted(key.peer(), key.lane(), opened.transport()));
      slot.opened = opened;
    } catch (IOException | RuntimeException | Error e) {
      slot.failure = e;
    }
  }

  private Stream<Opened> opened() {
    return slots.values().stream().map(slot -> slot.opened).filter(Objects::nonNull);
  }

  /** The names of the transports that carry the links opened so far. */
  List<String> transportsInUse() {
    return opened().map(Opened::transport).distinct().sorted().toList();
  }

  @Override
  public void recallAll() {
    opened().forEach(opened -> opened.link().recall());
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
    openers.forEach(Thread::interrupt);
    openers.forEach(Threads::joinUninterruptibly);
    opened().forEach(opened -> opened.link().close());
    transports.forEach(Transport::close);
  }
}

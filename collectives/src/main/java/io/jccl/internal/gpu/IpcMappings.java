package io.jccl.internal.gpu;

import io.jccl.internal.engine.Backoff;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.gpu.driver.WaitingKernels;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.HostMemory;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * Lets a peer in another process read this rank's device buffers in place, through CUDA IPC
 * handles, and maps the peer's buffers here. A mapping's <em>shift</em> is what turns an address
 * here into the peer's address of the same byte.
 *
 * <p>A mapping must end before its memory is reused. So one is made only for a buffer that JCCL
 * allocated, until that is freed, or for a graph, until that is destroyed. The memory itself is
 * freed only once the peer has confirmed that it is unmapped, or has released the {@link
 * ImportLock}.
 */
final class IpcMappings implements ProxyTask {
  /** This value stands in place of a shift when the peer cannot read the memory in place. */
  static final long NO_ZERO_COPY = Long.MIN_VALUE;

  private static final long OFFER = 0;
  private static final long ANSWER = 1;
  private static final long RETRACT = 2;
  private static final long UNMAPPED = 3;

  /** One offer's result. The shift is {@link #NO_ZERO_COPY} if the memory could not be mapped. */
  record Mapping(long number, long shift) {}

  private final HostServices host;
  private final Accelerator gpu;
  private final Pairing pairing;
  private final Map<HostMemory, Mapping> exported = new ConcurrentHashMap<>();
  private final Consumer<HostMemory> onFree = this::onFree;

  /** For each offer's number, the address at which the peer has mapped it, or 0 if it could not. */
  private final Map<Long, Long> answers = new ConcurrentHashMap<>();

  /** For the number of each of the peer's offers, the address at which it is mapped here. */
  private final Map<Long, Long> imported = new HashMap<>();

  /** These are the numbers of this rank's offers that the peer may have mapped. */
  private final Set<Long> mappedByPeer = ConcurrentHashMap.newKeySet();

  /** These are the numbers of the peer's offers that are unmapped here, until the peer is told. */
  private final Queue<Long> unmapped = new ConcurrentLinkedQueue<>();

  private final ImportLock lock;
  private long offers;
  private volatile boolean stopped;

  IpcMappings(HostServices host, Accelerator gpu, Pairing pairing, ImportLock lock) {
    this.lock = lock;
    this.host = host;
    this.gpu = gpu;
    this.pairing = pairing;
  }

  /**
   * Returns a buffer's shift. The buffer is offered to the peer the first time that a call uses it.
   */
  long shiftOf(Allocation buffer) {
    if (!buffer.isShareable()) {
      return NO_ZERO_COPY;
    }
    Mapping mapping = exported.get(buffer);
    if (mapping == null) {
      mapping = offer(buffer.address());
      exported.put(buffer, mapping);
      buffer.watch(onFree);
    }
    return mapping.shift();
  }

  /**
   * Offers an allocation, and waits on the caller's thread for the answer. That comes from the
   * peer's watchdog, so the peer need not be in a call.
   */
  Mapping offer(long start) {
    long number = offers++;
    try {
      long[] handle = gpu.export(start);
      mappedByPeer.add(number);
      gpu.addImporter(start, () -> mappedByPeer.contains(number) && lock.isHeldByPeer());
      pairing.tell(new IpcMessage(OFFER, number, handle).bytes());
    } catch (DeviceException e) {
      log(e.getMessage() + ", so the buffer is copied for rank " + peer());
      return new Mapping(number, NO_ZERO_COPY);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Backoff backoff = new Backoff();
    while (!answers.containsKey(number) && !host.links().hasLeft(peer())) {
      host.health().throwIfFailedOrCancelled();
      backoff.pause();
    }
    Long there = answers.remove(number);
    if (there == null || there == 0) {
      mappedByPeer.remove(number);
      return new Mapping(number, NO_ZERO_COPY);
    }
    log("rank %s reads the buffer at 0x%x in place".formatted(peer(), start));
    return new Mapping(number, there - start);
  }

  private void log(String text) {
    host.log().info(Subsystem.ALLOC, text);
  }

  private void onFree(HostMemory buffer) {
    Mapping mapping = exported.remove(buffer);
    if (mapping != null) {
      retract(mapping);
    }
  }

  void retract(Mapping mapping) {
    try {
      if (!stopped && mapping.shift() != NO_ZERO_COPY) {
        pairing.tell(new IpcMessage(RETRACT, mapping.number(), new long[0]).bytes());
        log("takes a buffer back from rank " + peer());
      }
    } catch (IOException e) {
      // A peer that has gone has no mapping either.
    }
  }

  @Override
  public int peer() {
    return pairing.peer();
  }

  @Override
  public boolean advance(boolean closing) throws IOException {
    for (Long number = unmapped.poll(); number != null; number = unmapped.poll()) {
      pairing.tell(new IpcMessage(UNMAPPED, number, new long[0]).bytes());
    }
    byte[] bytes = pairing.poll();
    if (bytes == null) {
      return false;
    }
    IpcMessage message = IpcMessage.of(bytes);
    if (message.kind() == OFFER) {
      long[] there = {map(message)};
      pairing.tell(new IpcMessage(ANSWER, message.number(), there).bytes());
    } else if (message.kind() == ANSWER) {
      answers.put(message.number(), message.words()[0]);
    } else if (message.kind() == UNMAPPED) {
      mappedByPeer.remove(message.number());
      log("rank %s has unmapped a buffer".formatted(peer()));
    } else if (imported.containsKey(message.number())) {
      long address = imported.remove(message.number());
      WaitingKernels.runLater(
          () -> {
            gpu.closeImport(address);
            unmapped.add(message.number());
          });
    }
    return true;
  }

  private long map(IpcMessage offer) {
    try {
      long address = gpu.openImport(offer.words());
      imported.put(offer.number(), address);
      return address;
    } catch (DeviceException e) {
      host.log().advise(e.getMessage() + ", so rank " + peer() + " copies its buffers");
      return 0;
    }
  }

  @Override
  public boolean carriesData() {
    return false;
  }

  @Override
  public void stop() {
    stopped = true;
    exported.keySet().forEach(buffer -> buffer.unwatch(onFree));
  }

  /**
   * Unmaps all of the peer's buffers, and its end of the connection unless that is 0. No kernel may
   * be using them any more.
   */
  void unmap(long connection) {
    WaitingKernels.runWhenNoneWaits(
        () -> true,
        () -> {
          imported.values().forEach(gpu::closeImport);
          if (connection != 0) {
            gpu.closeImport(connection);
          }
          lock.release();
        });
  }
}

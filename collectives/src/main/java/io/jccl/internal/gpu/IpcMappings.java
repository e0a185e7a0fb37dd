package io.jccl.internal.gpu;

import io.jccl.internal.engine.Backoff;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.DeviceException;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.settings.Subsystem;
import io.jccl.spi.HostMemory;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Lets another process read buffers where they lie. A mapping must end before its memory is used
 * for something else, so it is made for a buffer of JCCL's, until that is freed, or for a graph.
 */
final class IpcMappings implements ProxyTask {
  /** Stands in place of a shift when the peer cannot read the memory in place. */
  static final long NO_LOAN = Long.MIN_VALUE;

  private static final long OFFER = 0;
  private static final long ANSWER = 1;
  private static final long RETRACT = 2;

  /** The shift is {@link #NO_LOAN} if the memory could not be mapped. */
  record Loan(long number, long shift) {}

  private final HostServices rank;
  private final Accelerator gpu;
  private final Pairing pairing;
  private final Map<HostMemory, Loan> lent = new ConcurrentHashMap<>();
  private final Consumer<HostMemory> onFree = this::onFree;

  /** By the number of the offer: where the peer has mapped it, or 0 if it could not. */
  private final Map<Long, Long> answers = new ConcurrentHashMap<>();

  /** By the number of the peer's offer. */
  private final Map<Long, Long> borrowed = new HashMap<>();

  private CompletableFuture<Void> unmapping = CompletableFuture.completedFuture(null);
  private long offers;
  private volatile boolean stopped;

  IpcMappings(HostServices rank, Accelerator gpu, Pairing pairing) {
    this.rank = rank;
    this.gpu = gpu;
    this.pairing = pairing;
  }

  /** Offers a buffer at its first call. */
  long shiftOf(Allocation buffer) {
    if (!buffer.isShareable()) {
      return NO_LOAN;
    }
    Loan loan = lent.get(buffer);
    if (loan == null) {
      loan = offer(buffer.address());
      lent.put(buffer, loan);
      buffer.watch(onFree);
    }
    return loan.shift();
  }

  /** On the caller's thread. The answer comes from the peer's watchdog, not from its call. */
  Loan offer(long start) {
    long number = offers++;
    try {
      pairing.tell(new IpcMessage(OFFER, number, gpu.export(start)).bytes());
    } catch (DeviceException e) {
      log(e.getMessage() + ", so the buffer is copied for rank " + peer());
      return new Loan(number, NO_LOAN);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Backoff backoff = new Backoff();
    while (!answers.containsKey(number) && !rank.links().hasLeft(peer())) {
      rank.health().throwIfFailedOrCancelled();
      backoff.pause();
    }
    Long there = answers.remove(number);
    if (there == null || there == 0) {
      return new Loan(number, NO_LOAN);
    }
    log("rank %s reads the buffer at 0x%x in place".formatted(peer(), start));
    return new Loan(number, there - start);
  }

  private void log(String text) {
    rank.log().info(Subsystem.ALLOC, text);
  }

  private void onFree(HostMemory buffer) {
    Loan loan = lent.remove(buffer);
    if (loan != null) {
      retract(loan);
    }
  }

  void retract(Loan loan) {
    try {
      if (!stopped && loan.shift() != NO_LOAN) {
        pairing.tell(new IpcMessage(RETRACT, loan.number(), new long[0]).bytes());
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
    byte[] bytes = pairing.poll();
    if (bytes == null) {
      return false;
    }
    IpcMessage note = IpcMessage.of(bytes);
    if (note.kind() == OFFER) {
      long[] there = {map(note)};
      pairing.tell(new IpcMessage(ANSWER, note.number(), there).bytes());
    } else if (note.kind() == ANSWER) {
      answers.put(note.number(), note.words()[0]);
    } else if (borrowed.containsKey(note.number())) {
      long address = borrowed.remove(note.number());
      // Unmapping can wait for this GPU's kernels, which can wait for the watchdog.
      unmapping =
          unmapping.thenRunAsync(
              () -> gpu.closeImport(address), work -> rank.threads().newThread(work).start());
    }
    return true;
  }

  private long map(IpcMessage offer) {
    try {
      long address = gpu.openImport(offer.words());
      borrowed.put(offer.number(), address);
      return address;
    } catch (DeviceException e) {
      rank.log().advise(e.getMessage() + ", so rank " + peer() + " copies its buffers");
      return 0;
    }
  }

  @Override
  public boolean carriesData() {
    return false;
  }

  @Override
  public boolean isDrained() {
    return true;
  }

  @Override
  public void stop() {
    stopped = true;
    lent.keySet().forEach(buffer -> buffer.unwatch(onFree));
  }

  /** Once no kernel reads them. */
  void unmap() {
    unmapping.join();
    borrowed.values().forEach(gpu::closeImport);
  }
}

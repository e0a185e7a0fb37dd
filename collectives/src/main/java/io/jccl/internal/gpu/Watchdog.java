package io.jccl.internal.gpu;

import io.jccl.JcclException.Reason;
import io.jccl.internal.engine.Backoff;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Timeouts;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The thread that stands by a rank's kernels, which may run while no call is under way on the host.
 * It carries failures to and from them, follows up their long waits, and runs the pumps.
 */
final class Watchdog {
  private static final long REST_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /** A waiting kernel reports several times in between. */
  private static final long SCAN_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** The first reports may be from before the peer's last post. */
  private static final int SIGHTINGS_AFTER_LEAVING = 3;

  private final HostServices rank;
  private final KernelStatus status;
  private final List<ProxyTask> pumps = new CopyOnWriteArrayList<>();
  private final Thread thread;
  private final long[] awaitedIn;
  private final long[] awaitedNanos;
  private final int[] sightingsAfterLeaving;
  private volatile boolean carriesData;
  private volatile boolean expectsData;
  private volatile boolean closing;

  Watchdog(HostServices rank, KernelStatus status) {
    this.rank = rank;
    this.status = status;
    awaitedIn = new long[rank.layout().ranks()];
    awaitedNanos = new long[awaitedIn.length];
    sightingsAfterLeaving = new int[awaitedIn.length];
    thread = rank.threads().newThread(this::run);
    thread.start();
  }

  void add(ProxyTask pump) {
    pumps.add(pump);
    if (pump.carriesData()) {
      carriesData = true;
    }
  }

  /** A kernel is about to post. */
  void wake() {
    if (carriesData) {
      expectsData = true;
      LockSupport.unpark(thread);
    }
  }

  private void run() {
    try {
      watch();
    } catch (RuntimeException | Error e) {
      status.fail(e);
    } finally {
      status.abort();
      pumps.forEach(ProxyTask::stop);
    }
  }

  private void watch() {
    Backoff backoff = new Backoff();
    long lastScan = System.nanoTime();
    while (true) {
      boolean ending = closing;
      status.exchangeFailures();
      if (rank.health().failure().isPresent()) {
        return;
      }
      boolean advanced = false;
      boolean drained = true;
      for (int i = 0; i < pumps.size(); i++) {
        ProxyTask pump = pumps.get(i);
        advanced |= advance(pump, ending);
        drained = drained && ending && (pump.isDrained() || rank.links().hasLeft(pump.peer()));
      }
      if (ending && drained) {
        return;
      }
      if (System.nanoTime() - lastScan > SCAN_NANOS) {
        lastScan = System.nanoTime();
        followUpWaits();
      }
      if (advanced || expectsData) {
        expectsData = false;
        backoff.reset();
      } else if (carriesData) {
        backoff.pause();
      } else {
        LockSupport.parkNanos(REST_NANOS);
      }
    }
  }

  private boolean advance(ProxyTask pump, boolean ending) {
    int peer = pump.peer();
    try {
      return pump.advance(ending);
    } catch (IOException e) {
      rank.health().awaitExplanation(() -> rank.links().hasLeft(peer));
      if (!rank.links().hasLeft(peer)) {
        String text = "the link between the GPUs of rank %s and rank %s broke: %s";
        rank.health()
            .fail(
                Fault.of(Reason.LOST, peer, text.formatted(rank.number(), peer, e.getMessage())),
                e);
      }
      pumps.remove(pump);
      pump.stop();
      return true;
    }
  }

  private void followUpWaits() {
    for (int peer = 0; peer < awaitedIn.length; peer++) {
      long call = status.takeAwaited(peer);
      long before = call == awaitedIn[peer] ? awaitedNanos[peer] : 0;
      awaitedIn[peer] = call;
      awaitedNanos[peer] = before + SCAN_NANOS;
      if (call != 0) {
        followUp(peer, call, before);
      }
    }
  }

  private void followUp(int peer, long call, long beforeNanos) {
    // Nothing else asks on behalf of a kernel that is on a stream or in a graph.
    rank.health().failIfCancelled();
    if (!rank.links().hasLeft(peer)) {
      rank.reports().inquire(peer, call);
    } else if (++sightingsAfterLeaving[peer] == SIGHTINGS_AFTER_LEAVING) {
      String text =
          "rank %s closed its communicator while rank %s needed it in %s"
              .formatted(peer, rank.number(), rank.reports().describe(call));
      rank.health().fail(Fault.of(Reason.ABORTED, peer, text), null);
    }
    long stallNanos = rank.timeouts().stallNanos();
    if (beforeNanos <= stallNanos && awaitedNanos[peer] > stallNanos) {
      rank.stalls()
          .onStall(
              awaitedNanos[peer],
              "rank %s is stalled in %s: it has waited %s s for rank %s"
                  .formatted(
                      rank.number(),
                      rank.reports().describe(call),
                      Timeouts.seconds(stallNanos),
                      peer));
    }
  }

  /** Returns its thread, which ends when the peers have all that was posted for them. */
  Thread close() {
    closing = true;
    LockSupport.unpark(thread);
    return thread;
  }
}

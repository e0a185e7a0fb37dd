package io.jccl.internal.gpu;

import io.jccl.JcclException.Reason;
import io.jccl.internal.engine.Backoff;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Timeouts;
import io.jccl.internal.membership.Uninterruptibles;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The host thread that serves a rank's kernels, which may run while no call is under way on the
 * host. It carries failures to and from them, looks into their long waits, and runs the {@link
 * ProxyTask}s.
 */
final class Watchdog {
  private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /**
   * The interval between looks at the kernels' waits. A waiting kernel reports several times within
   * it.
   */
  private static final long SCAN_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /**
   * A wait for a peer that has closed fails the communicator only once the kernel has reported it
   * this many times, because the first reports may date from before the peer's last chunk arrived.
   */
  private static final int REPORTS_AFTER_LEAVING = 3;

  private final HostServices host;
  private final KernelStatus status;
  private final List<ProxyTask> proxies = new CopyOnWriteArrayList<>();
  private final Thread thread;

  /** For each peer, the length of the wait for it that was last reported. */
  private final long[] awaitedNanos;

  private final int[] reportsAfterLeaving;
  private volatile boolean carriesData;

  /** A launch sets this, and the thread then restarts its backoff. */
  private volatile boolean expectsData;

  private volatile boolean closing;

  Watchdog(HostServices host, KernelStatus status) {
    this.host = host;
    this.status = status;
    awaitedNanos = new long[host.layout().ranks()];
    reportsAfterLeaving = new int[awaitedNanos.length];
    thread = host.threads().newThread(this::run);
    thread.start();
  }

  void add(ProxyTask proxy) {
    proxies.add(proxy);
    if (proxy.carriesData()) {
      carriesData = true;
    }
  }

  /** Makes the proxies poll eagerly, because a kernel is about to send. */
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
      proxies.forEach(ProxyTask::stop);
    }
  }

  private void watch() {
    Backoff backoff = new Backoff();
    long lastScan = System.nanoTime();
    while (true) {
      boolean ending = closing;
      status.exchangeFailures();
      if (host.health().failure().isPresent()) {
        return;
      }
      boolean advanced = false;
      boolean drained = true;
      for (int i = 0; i < proxies.size(); i++) {
        ProxyTask proxy = proxies.get(i);
        advanced |= advance(proxy, ending);
        drained = drained && ending && (proxy.isDrained() || host.links().hasLeft(proxy.peer()));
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
        LockSupport.parkNanos(IDLE_NANOS);
      }
    }
  }

  private boolean advance(ProxyTask proxy, boolean ending) {
    int peer = proxy.peer();
    try {
      return proxy.advance(ending);
    } catch (IOException e) {
      host.health().awaitExplanation(() -> host.links().hasLeft(peer));
      if (!host.links().hasLeft(peer)) {
        String text = "the link between the GPUs of rank %s and rank %s broke: %s";
        host.health()
            .fail(
                Fault.of(Reason.LOST, peer, text.formatted(host.rank(), peer, e.getMessage())), e);
      }
      proxies.remove(proxy);
      proxy.stop();
      return true;
    }
  }

  private void followUpWaits() {
    for (int peer = 0; peer < awaitedNanos.length; peer++) {
      long call = status.takeAwaited(peer);
      long before = awaitedNanos[peer];
      awaitedNanos[peer] = call == 0 ? 0 : status.takeAwaitedNanos(peer);
      if (call != 0) {
        followUp(peer, call, before);
      }
    }
  }

  /** Looks into a call's long wait for a peer: the peer may be in another call, or have closed. */
  private void followUp(int peer, long call, long beforeNanos) {
    // No other thread checks for cancellation on behalf of a kernel on a stream or in a graph.
    host.health().failIfCancelled();
    if (!host.links().hasLeft(peer)) {
      host.reporter().inquire(peer, call);
    } else if (++reportsAfterLeaving[peer] == REPORTS_AFTER_LEAVING) {
      host.health().fail(Fault.peerClosed(peer, host.rank(), host.reporter().describe(call)), null);
    }
    long stallNanos = host.timeouts().stallNanos();
    if (beforeNanos <= stallNanos && awaitedNanos[peer] > stallNanos) {
      String wait =
          host.timeouts().stalled(host.rank(), host.reporter().describe(call), "rank " + peer);
      host.stalls().onStall(awaitedNanos[peer], wait);
    }
  }

  /** Ends the thread and waits for it. It ends once the peers have all that was sent to them. */
  void close() {
    closing = true;
    LockSupport.unpark(thread);
    Uninterruptibles.join(List.of(thread), Timeouts.FOR_EVER);
  }
}

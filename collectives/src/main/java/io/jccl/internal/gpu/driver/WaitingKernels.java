package io.jccl.internal.gpu.driver;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Knows which kernels of this process may be waiting on a GPU for a peer. Such a kernel ends only
 * once the peer's has run. So it must leave that kernel room, and the peer's thread must first make
 * no call that waits for the whole device, as allocating and freeing may. Thread-safe.
 */
public final class WaitingKernels {
  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  private record Deferred(BooleanSupplier isAllowed, Runnable work) {}

  /** The lock of this list guards all of the state here. */
  private static final List<OfRank> RANKS = new ArrayList<>();

  private static final List<Deferred> DEFERRED = new ArrayList<>();
  private static boolean isRetrying;

  /** The kernels of one rank. */
  public static final class OfRank implements AutoCloseable {
    private final Accelerator gpu;
    private final String communicator;
    private final int blocks;
    private final LongPredicate hasEnded;
    private long lastTicket;
    private volatile boolean hasGraphs;

    /**
     * Registers a rank.
     *
     * @param blocks the most blocks of a call, over all of the communicator's ranks in this process
     *     that have this GPU
     * @param hasEnded says whether the rank's launch with this ticket has ended
     */
    public OfRank(Accelerator gpu, String communicator, int blocks, LongPredicate hasEnded) {
      this.gpu = gpu;
      this.communicator = communicator;
      this.blocks = blocks;
      this.hasEnded = hasEnded;
      synchronized (RANKS) {
        RANKS.add(this);
      }
    }

    /**
     * Returns whether the launch with this ticket may wait on the GPU. It may not if the kernels of
     * other communicators could then keep a peer's off the GPU.
     */
    public boolean admit(long ticket) {
      synchronized (RANKS) {
        runDeferred();
        // A communicator's blocks count once, however many of its ranks have a kernel waiting.
        int taken = 0;
        for (int i = 0; i < RANKS.size(); i++) {
          taken += RANKS.get(i).isFirstToHoldBlocksOf(gpu) ? RANKS.get(i).blocks : 0;
        }
        boolean fits =
            firstHolder() != null || taken + blocks <= Math.max(blocks, gpu.card().usableBlocks());
        lastTicket = fits ? ticket : lastTicket;
        return fits;
      }
    }

    private boolean isFirstToHoldBlocksOf(Accelerator other) {
      return gpu.equals(other) && equals(firstHolder());
    }

    /** Returns the first rank of this communicator on this GPU whose kernel may be waiting. */
    private @Nullable OfRank firstHolder() {
      for (int i = 0; i < RANKS.size(); i++) {
        OfRank each = RANKS.get(i);
        if (each.gpu.equals(gpu)
            && each.communicator.equals(communicator)
            && (each.hasGraphs || each.isRunning())) {
          return each;
        }
      }
      return null;
    }

    private boolean isRunning() {
      return !hasEnded.test(lastTicket);
    }

    /** JCCL does not see a graph's launches, so its kernels count as waiting while it exists. */
    public void setHasGraphs(boolean any) {
      hasGraphs = any;
    }

    @Override
    public void close() {
      synchronized (RANKS) {
        RANKS.remove(this);
        runDeferred();
      }
    }
  }

  private WaitingKernels() {}

  /**
   * Returns whether any kernel may be waiting for a thread of this process. The graphs of a
   * process's only rank do not count, since they wait only for other processes.
   */
  private static boolean anyMayWait() {
    for (int i = 0; i < RANKS.size(); i++) {
      if (RANKS.get(i).isRunning() || (RANKS.get(i).hasGraphs && RANKS.size() > 1)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Makes a call to the driver that may wait for the whole device. No kernel begins to wait
   * meanwhile, unless one is waiting already, whose peer must then be free to launch.
   */
  static long callDriver(LongSupplier mayWait) {
    synchronized (RANKS) {
      if (!anyMayWait()) {
        return mayWait.getAsLong();
      }
    }
    return mayWait.getAsLong();
  }

  /**
   * Runs work that may wait for the whole device, as soon as it is allowed and no kernel may be
   * waiting. If that is now, the calling thread runs it, and otherwise another thread does later.
   */
  public static void runWhenNoneWaits(BooleanSupplier isAllowed, Runnable work) {
    synchronized (RANKS) {
      DEFERRED.add(new Deferred(isAllowed, work));
      runDeferred();
      startRetrying();
    }
  }

  /**
   * As {@link #runWhenNoneWaits}, but never on the calling thread, which kernels may be waiting
   * for.
   */
  public static void runLater(Runnable work) {
    synchronized (RANKS) {
      DEFERRED.add(new Deferred(() -> true, work));
      startRetrying();
    }
  }

  private static void startRetrying() {
    if (!DEFERRED.isEmpty() && !isRetrying) {
      isRetrying = true;
      var thread = new Thread(WaitingKernels::retry, "jccl-gpu-memory");
      thread.setDaemon(true);
      thread.start();
    }
  }

  private static void runDeferred() {
    if (DEFERRED.isEmpty() || anyMayWait()) {
      return;
    }
    List<Deferred> due = new ArrayList<>();
    DEFERRED.removeIf(each -> each.isAllowed.getAsBoolean() && due.add(each));
    due.forEach(each -> each.work.run());
  }

  private static void retry() {
    for (boolean more = true; more; LockSupport.parkNanos(RETRY_NANOS)) {
      synchronized (RANKS) {
        runDeferred();
        more = !DEFERRED.isEmpty();
        isRetrying = more;
      }
    }
  }
}

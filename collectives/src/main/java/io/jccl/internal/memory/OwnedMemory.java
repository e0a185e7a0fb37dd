package io.jccl.internal.memory;

import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.Predicate;

/**
 * An allocation that a user owns. Every {@code Buffer} over the memory refers to this object, and
 * the allocation is closed when the user says so or when this object is unreachable. A call or an
 * NIO view retains the allocation itself, so closing never frees memory that they use.
 *
 * <p>The collector cannot see who uses an address. So memory whose address was handed out is freed
 * without a {@code close} only if its communicator has ended in a failure, which also ends the work
 * that the memory was for.
 */
public final class OwnedMemory implements AutoCloseable {
  /** This cleaner's one thread frees all that users drop without closing. */
  public static final Cleaner CLEANER = Cleaner.create();

  /** A failed task is given this long to unwind, and so to drop its buffers. */
  private static final long UNWINDING_MILLIS = 500;

  private static final Set<Hold> OPEN = ConcurrentHashMap.newKeySet();

  /**
   * Native memory puts no pressure on the heap, so growing past this size triggers a collection.
   */
  private static volatile long collectAtBytes = Runtime.getRuntime().maxMemory();

  private final Hold hold;

  /** Groups the buffers that one communicator has allocated, so that its failure can free them. */
  public static final class Scope {
    private volatile boolean failed;

    /**
     * Marks the communicator as failed, and forces a garbage collection soon afterwards. That frees
     * the buffers which the failed task drops, even if the JVM is idle from now on.
     */
    public void endInFailure() {
      failed = true;
      if (OPEN.stream().anyMatch(hold -> hold.scope == this)) {
        CompletableFuture.delayedExecutor(UNWINDING_MILLIS, TimeUnit.MILLISECONDS, Runnable::run)
            .execute(() -> collectFor(hold -> hold.scope == this));
      }
    }
  }

  /**
   * One hold on an allocation, which ends when its holder is unreachable. The holder is an {@code
   * OwnedMemory} or an NIO view. A hold is a phantom reference to its holder, so right after a
   * garbage collection it shows whether the holder is gone, with no wait for the cleaner's thread.
   */
  private static final class Hold extends PhantomReference<Object> {
    final Allocation allocation;
    final Scope scope;
    final Runnable release;
    final Cleaner.Cleanable cleanable;
    volatile boolean addressHandedOut;

    Hold(Object holder, Allocation allocation, Scope scope, Runnable release) {
      super(holder, null);
      this.allocation = allocation;
      this.scope = scope;
      this.release = release;
      OPEN.add(this);
      cleanable = CLEANER.register(holder, this::onUnreachable);
    }

    boolean mayBeFreed() {
      return !addressHandedOut || scope.failed;
    }

    void onUnreachable() {
      if (mayBeFreed()) {
        free();
      }
    }

    /** Ends the hold. A second thread waits for the first, so both return with the hold ended. */
    synchronized void free() {
      if (OPEN.contains(this)) {
        release.run();
        OPEN.remove(this);
      }
    }
  }

  private OwnedMemory(Allocation allocation, Scope scope) {
    hold = new Hold(this, allocation, scope, allocation::close);
  }

  public static OwnedMemory allocate(long bytes, LongFunction<Allocation> allocator, Scope scope) {
    if (Allocation.liveBytes() + bytes > collectAtBytes) {
      freeUnreachable(memory -> true);
      collectAtBytes =
          Math.max(Runtime.getRuntime().maxMemory(), 2 * (Allocation.liveBytes() + bytes));
    }
    return new OwnedMemory(allocator.apply(bytes), scope);
  }

  /**
   * Runs the garbage collector and frees the unreachable allocations that match {@code kind}, which
   * the caller has run short of. Returns whether any was freed.
   */
  public static boolean freeUnreachable(Predicate<Allocation> kind) {
    return collectFor(hold -> kind.test(hold.allocation));
  }

  private static boolean collectFor(Predicate<Hold> wanted) {
    List<Hold> candidates = OPEN.stream().filter(wanted.and(Hold::mayBeFreed)).toList();
    if (candidates.isEmpty()) {
      return false;
    }
    System.gc();
    List<Hold> dropped = candidates.stream().filter(hold -> hold.refersTo(null)).toList();
    dropped.forEach(Hold::onUnreachable);
    return dropped.stream().anyMatch(hold -> hold.allocation.isClosed());
  }

  public Allocation allocation() {
    return hold.allocation;
  }

  /** Keeps the memory for as long as an NIO view of it is reachable, or returns false if closed. */
  public boolean keepFor(ByteBuffer view) {
    try {
      boolean isOpen = hold.allocation.tryRetain();
      if (isOpen) {
        new Hold(view, hold.allocation, hold.scope, hold.allocation::release);
      }
      return isOpen;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Records that the user has the address, and so may use the memory with no reference to it. */
  public void noteAddressHandedOut() {
    try {
      hold.addressHandedOut = true;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public void close() {
    hold.free();
    hold.cleanable.clean();
  }
}

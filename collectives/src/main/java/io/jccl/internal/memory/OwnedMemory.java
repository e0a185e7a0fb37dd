package io.jccl.internal.memory;

import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import java.util.function.Predicate;

/**
 * A user's claim on an allocation. All views of the memory refer to it, and the allocation is
 * closed when the user says so or when no view is reachable. A call holds the allocation itself, so
 * neither frees memory that a call is using.
 *
 * <p>The collector cannot see who uses an address. Memory whose address was handed out is therefore
 * freed unasked only if its communicator has also ended in a failure, which ends the work that the
 * memory was for.
 */
public final class OwnedMemory implements AutoCloseable {
  /** Its one thread serves all that JCCL frees on behalf of a user who did not. */
  public static final Cleaner CLEANER = Cleaner.create();

  /** How long a failed task is given to unwind, and so to drop its buffers. */
  private static final long UNWINDING_MILLIS = 500;

  private static final Set<State> OPEN = ConcurrentHashMap.newKeySet();

  /** Native memory puts no pressure on the heap, so growing past this asks for a collection. */
  private static volatile long collectAtBytes = Runtime.getRuntime().maxMemory();

  private final State state;
  private final Cleaner.Cleanable cleanable;

  /** The buffers that one communicator allocated. */
  public static final class Scope {
    private volatile boolean failed;

    /** Frees the buffers that the failed work has dropped, even in a JVM that now lies idle. */
    public void endInFailure() {
      failed = true;
      if (OPEN.stream().anyMatch(state -> state.scope == this)) {
        CompletableFuture.delayedExecutor(UNWINDING_MILLIS, TimeUnit.MILLISECONDS, Runnable::run)
            .execute(() -> collectFor(state -> state.scope == this));
      }
    }
  }

  /** What outlives the claim. As a reference, it shows at once what a collection has found. */
  private static final class State extends PhantomReference<OwnedMemory> {
    final Allocation allocation;
    final Scope scope;
    volatile boolean addressHandedOut;

    State(OwnedMemory claim, Allocation allocation, Scope scope) {
      super(claim, null);
      this.allocation = allocation;
      this.scope = scope;
    }

    boolean mayBeFreed() {
      return !addressHandedOut || scope.failed;
    }

    void onUnreachable() {
      if (mayBeFreed()) {
        free();
      }
    }

    /** Whoever comes second waits, and so finds the memory free too. */
    synchronized void free() {
      allocation.close();
      OPEN.remove(this);
    }
  }

  private OwnedMemory(Allocation allocation, Scope scope) {
    state = new State(this, allocation, scope);
    OPEN.add(state);
    cleanable = CLEANER.register(this, state::onUnreachable);
  }

  public static OwnedMemory allocate(long bytes, LongFunction<Allocation> allocator, Scope scope) {
    if (Allocation.liveBytes() + bytes > collectAtBytes) {
      freeUnreachable(memory -> true);
      collectAtBytes =
          Math.max(Runtime.getRuntime().maxMemory(), 2 * (Allocation.liveBytes() + bytes));
    }
    return new OwnedMemory(allocator.apply(bytes), scope);
  }

  /** For when a kind of memory has run short. Returns whether any of that kind was freed. */
  public static boolean freeUnreachable(Predicate<Allocation> kind) {
    return collectFor(state -> kind.test(state.allocation));
  }

  private static boolean collectFor(Predicate<State> wanted) {
    List<State> suspects = OPEN.stream().filter(wanted.and(State::mayBeFreed)).toList();
    if (suspects.isEmpty()) {
      return false;
    }
    System.gc();
    List<State> dropped = suspects.stream().filter(state -> state.refersTo(null)).toList();
    dropped.forEach(State::onUnreachable);
    return dropped.stream().anyMatch(state -> state.allocation.isClosed());
  }

  public Allocation allocation() {
    return state.allocation;
  }

  public void noteAddressHandedOut() {
    try {
      state.addressHandedOut = true;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public void close() {
    state.free();
    cleanable.clean();
  }
}

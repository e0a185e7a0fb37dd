package io.jccl.transports.ib;

import io.jccl.spi.HostMemory;
import io.jccl.spi.Span;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Registers JCCL's own allocations with the adapter on first use, and keeps each registration until
 * its memory is about to be unmapped. Other memory is never registered: the garbage collector moves
 * arrays, and native memory that JCCL does not own may be unmapped and mapped again without notice,
 * which would leave the adapter with the old pages. This class is thread-safe.
 */
final class RegistrationCache implements AutoCloseable {
  /**
   * An allocation is registered in windows of this size, so that a huge one is pinned only where it
   * is used. Each window overlaps the next by {@link IbLink#CHUNK_BYTES}, the most that a link
   * moves at a time, so every transfer lies wholly within one window.
   */
  static final long WINDOW_BYTES = 64 << 20;

  private static final MemoryRegion REFUSED = new MemoryRegion(0, 0, 0);

  private final ProtectionDomain domain;

  private final IdentityHashMap<HostMemory, @Nullable MemoryRegion[]> windows =
      new IdentityHashMap<>();
  private final Consumer<HostMemory> onFree = this::forget;
  private boolean warned;

  RegistrationCache(ProtectionDomain domain) {
    this.domain = domain;
  }

  /**
   * Returns the region that holds the first chunk of a span, or null if its bytes must be staged.
   */
  synchronized @Nullable MemoryRegion regionOf(Span span) {
    HostMemory allocation =
        span.isNative() ? domain.context.memoryAround(span.address(), span.bytes()) : null;
    if (allocation == null) {
      return null;
    }
    @Nullable MemoryRegion[] regions = windows.get(allocation);
    if (regions == null) {
      regions = new MemoryRegion[(int) ((allocation.bytes() - 1) / WINDOW_BYTES) + 1];
      windows.put(allocation, regions);
      allocation.watch(onFree);
    }
    int window = (int) ((span.address() - allocation.address()) / WINDOW_BYTES);
    if (regions[window] == null) {
      regions[window] = register(allocation, window * WINDOW_BYTES);
    }
    return REFUSED.equals(regions[window]) ? null : regions[window];
  }

  private MemoryRegion register(HostMemory allocation, long offset) {
    long bytes = Math.min(allocation.bytes() - offset, WINDOW_BYTES + IbLink.CHUNK_BYTES);
    try {
      return domain.register(allocation.address() + offset, bytes);
    } catch (IOException e) {
      if (!warned) {
        warned = true;
        domain.context.warn(
            "Buffers are copied on their way to the network, since JCCL " + e.getMessage());
      }
      return REFUSED;
    }
  }

  private synchronized void forget(HostMemory allocation) {
    @Nullable MemoryRegion[] regions = windows.remove(allocation);
    for (int i = 0; regions != null && i < regions.length; i++) {
      MemoryRegion region = regions[i];
      if (region != null && !REFUSED.equals(region)) {
        domain.deregister(region);
      }
    }
  }

  @Override
  public synchronized void close() {
    for (HostMemory allocation : windows.keySet().toArray(HostMemory[]::new)) {
      allocation.unwatch(onFree);
      forget(allocation);
    }
  }
}

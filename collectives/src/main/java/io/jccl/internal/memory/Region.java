package io.jccl.internal.memory;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.spi.Span;
import org.jspecify.annotations.Nullable;

/**
 * A caller's buffer while a call uses it. One of the {@code hold} methods points the region at the
 * memory and keeps that alive until {@link #drop}. Regions are reused from call to call.
 */
public final class Region {
  /** {@link #dropUnlessSmall} keeps an allocation of up to this size. */
  private static final long MAX_KEPT_BYTES = 4 << 10;

  private final Span span = new Span();

  /**
   * What the memory belongs to: an allocation, which is retained; a direct buffer, which must stay
   * reachable; or the GPU of device memory that the user owns.
   */
  private @Nullable Object owner;

  /** Whether this region has retained its owner, which is then an allocation. */
  private boolean retains;

  private boolean onDevice;

  /** The array, or null for native memory. Regions that differ in this do not overlap. */
  private @Nullable Object array;

  /** The offset into the array in bytes, or the address if there is no array. */
  private long start;

  public Span span() {
    return span;
  }

  /** The GPU that the caller says the memory is on, or null for host memory. */
  public @Nullable Accelerator gpu() {
    return gpuOf(owner);
  }

  public static @Nullable Accelerator gpuOf(@Nullable Object owner) {
    if (owner instanceof Allocation allocation) {
      return allocation.gpu();
    }
    return owner instanceof Accelerator gpu ? gpu : null;
  }

  public boolean isOnDevice() {
    return onDevice;
  }

  /** The allocation behind the memory, or null if JCCL did not allocate it. */
  public @Nullable Allocation allocation() {
    return owner instanceof Allocation allocation ? allocation : null;
  }

  public void holdArray(Object newArray, long offsetBytes, long bytes) {
    setOwner(null);
    array = newArray;
    start = offsetBytes;
    span.pointAt(newArray, offsetBytes, bytes);
  }

  /** Holds native memory, or returns false if its owner is an allocation that is closed. */
  public boolean holdNative(long address, long bytes, @Nullable Object newOwner) {
    setOwner(newOwner);
    if (newOwner instanceof Allocation allocation) {
      if (retains ? allocation.isClosed() : !allocation.tryRetain()) {
        return false;
      }
      retains = true;
    }
    start = address;
    span.pointAt(address, bytes);
    return true;
  }

  /**
   * Points at another region's memory without retaining it, which spares an atomic update. The two
   * regions must be dropped together.
   */
  public void aliasOf(Region held) {
    pointAt(held);
  }

  /** Points at another region's memory and retains it, so that either may be dropped first. */
  public void holdLike(Region held) {
    pointAt(held);
    if (!retains && owner instanceof Allocation allocation) {
      allocation.retain();
      retains = true;
    }
  }

  private void pointAt(Region held) {
    setOwner(held.owner);
    if (array != held.array) {
      array = held.array;
    }
    start = held.start;
    span.pointInto(held.span, 0, held.span.bytes());
  }

  /**
   * Releases the old owner and stores the new, unless they are the same. The owner seldom changes,
   * and storing it costs the garbage collector's write barrier.
   */
  @SuppressWarnings("ReferenceEquality")
  private void setOwner(@Nullable Object newOwner) {
    if (owner != newOwner) {
      release();
      owner = newOwner;
      onDevice = gpuOf(newOwner) != null;
    }
  }

  public boolean overlaps(Region other) {
    return overlapBytes(0, span.bytes(), other) > 0;
  }

  /** How many bytes of a range of this region are in another region too. */
  public long overlapBytes(long offsetBytes, long bytes, Region other) {
    long from = Math.max(start + offsetBytes, other.start);
    long to = Math.min(start + offsetBytes + bytes, other.start + other.span.bytes());
    return array == other.array ? Math.max(0, to - from) : 0;
  }

  private void release() {
    if (retains && owner instanceof Allocation allocation) {
      allocation.release();
    }
    retains = false;
  }

  public void drop() {
    setOwner(null);
    array = null;
    span.pointAt(0, 0);
  }

  /**
   * Acts like {@link #drop}, but leaves a small allocation retained until the region holds other
   * memory or is dropped. A repeated call is then spared two atomic updates, and freeing such a
   * buffer is merely put off.
   */
  public void dropUnlessSmall() {
    if (onDevice
        || !(owner instanceof Allocation allocation)
        || allocation.bytes() > MAX_KEPT_BYTES
        || allocation.file() != null) {
      drop();
    }
  }
}

package io.jccl.internal.memory;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.spi.Span;
import org.jspecify.annotations.Nullable;

/** A caller's memory, kept alive from {@code hold} to {@link #drop}. Reused from call to call. */
public final class Region {
  private static final long STOPOVER_BYTES = 4 << 20;

  private final Span span = new Span();

  /** An allocation that is retained, a direct buffer that must stay reachable, or a GPU. */
  private @Nullable Object owner;

  private boolean leans;

  /** The array, or null for native memory. Regions that differ in this do not overlap. */
  private @Nullable Object array;

  /** The offset into the array, or else the address. */
  private long start;

  public Span span() {
    return span;
  }

  /** The GPU that the memory is said to be on; null for host memory. */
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
    return gpu() != null;
  }

  /** Null unless the memory is JCCL's own. */
  public @Nullable Allocation allocation() {
    return owner instanceof Allocation allocation ? allocation : null;
  }

  public void holdArray(Object newArray, long offsetBytes, long bytes) {
    array = newArray;
    start = offsetBytes;
    span.pointAt(newArray, offsetBytes, bytes);
  }

  /** Returns false, and holds nothing, if the owner is an allocation that is closed. */
  public boolean holdNative(long address, long bytes, @Nullable Object newOwner) {
    if (newOwner instanceof Allocation allocation && !allocation.tryRetain()) {
      return false;
    }
    owner = newOwner;
    start = address;
    span.pointAt(address, bytes);
    return true;
  }

  /** Names another's memory, which spares an atomic count. The two must be dropped together. */
  public void leanOn(Region held) {
    pointAt(held);
    leans = true;
  }

  /** Takes a hold of its own on another's memory. */
  public void holdLike(Region held) {
    pointAt(held);
    if (owner instanceof Allocation allocation) {
      allocation.retain();
    }
  }

  private void pointAt(Region held) {
    owner = held.owner;
    array = held.array;
    start = held.start;
    span.pointInto(held.span, 0, held.span.bytes());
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

  /** Copies all its bytes, with either region or both on a GPU, or neither. */
  public void copyTo(Region target) {
    Accelerator gpu = isOnDevice() ? gpu() : target.gpu();
    long bytes = span.bytes();
    if (gpu == null) {
      span.copyTo(target.span, bytes);
    } else if (!span.isNative() || !target.span.isNative()) {
      copyThroughHost(gpu, target.span);
    } else if (overlaps(target)) {
      // The driver's copy is undefined where its ranges overlap.
      try (Allocation stop = Allocation.of(bytes)) {
        gpu.copy(stop.address(), span.address(), bytes);
        gpu.copy(target.span.address(), stop.address(), bytes);
      }
    } else if (bytes > 0) {
      gpu.copy(target.span.address(), span.address(), bytes);
    }
  }

  /** An array has no address that the driver could use. */
  private void copyThroughHost(Accelerator gpu, Span target) {
    Span part = new Span();
    try (Allocation stop = Allocation.of(Math.min(span.bytes(), STOPOVER_BYTES))) {
      for (long at = 0; at < span.bytes(); at += stop.bytes()) {
        long bytes = Math.min(stop.bytes(), span.bytes() - at);
        if (span.isNative()) {
          gpu.copy(stop.address(), span.address() + at, bytes);
          part.pointInto(target, at, bytes).copyFrom(stop.address(), bytes);
        } else {
          part.pointInto(span, at, bytes).copyTo(stop.address(), bytes);
          gpu.copy(target.address() + at, stop.address(), bytes);
        }
      }
    }
  }

  public void drop() {
    if (!leans && owner instanceof Allocation allocation) {
      allocation.release();
    }
    leans = false;
    owner = null;
    array = null;
    span.pointAt(0, 0);
  }
}

package io.jccl.internal.memory;

import io.jccl.spi.Span;
import org.jspecify.annotations.Nullable;

/** A caller's memory, kept alive from {@code hold} to {@link #drop}. Reused from call to call. */
public final class Region {
  private final Span span = new Span();

  /** An {@link Allocation} that is retained, or a direct buffer that must stay reachable. */
  private @Nullable Object owner;

  public Span span() {
    return span;
  }

  public void holdArray(Object array, long offsetBytes, long bytes) {
    span.pointAt(array, offsetBytes, bytes);
  }

  /** Returns false, and holds nothing, if the owner is an allocation that is closed. */
  public boolean holdNative(long address, long bytes, @Nullable Object newOwner) {
    if (newOwner instanceof Allocation allocation && !allocation.tryRetain()) {
      return false;
    }
    owner = newOwner;
    span.pointAt(address, bytes);
    return true;
  }

  public void drop() {
    if (owner instanceof Allocation allocation) {
      allocation.release();
    }
    owner = null;
    span.pointAt(0, 0);
  }
}

package io.jccl.internal.gpu;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.Region;
import io.jccl.spi.Span;
import java.util.Objects;

/** Copies a user's buffer to a GPU, from one, or within one. It needs no communicator. */
public final class DeviceCopy {
  private static final long STAGING_BYTES = 4 << 20;

  private DeviceCopy() {}

  /** Copies between two regions of equal length, at least one of which is on a GPU. */
  public static void copy(Region source, Region target) {
    Accelerator gpu = Objects.requireNonNull(source.isOnDevice() ? source.gpu() : target.gpu());
    Span from = source.span();
    Span to = target.span();
    if (!from.isNative() || !to.isNative()) {
      copyArray(gpu, from, to);
    } else if (source.overlaps(target)) {
      // The driver's copy is undefined where its ranges overlap.
      try (Allocation staging = Allocation.of(from.bytes())) {
        gpu.copy(staging.address(), from.address(), from.bytes());
        gpu.copy(to.address(), staging.address(), from.bytes());
      }
    } else if (from.bytes() > 0) {
      gpu.copy(to.address(), from.address(), from.bytes());
    }
  }

  /** An array has no address that the driver could use, so its bytes go through native memory. */
  private static void copyArray(Accelerator gpu, Span from, Span to) {
    Span part = new Span();
    try (Allocation staging = Allocation.of(Math.min(from.bytes(), STAGING_BYTES))) {
      for (long at = 0; at < from.bytes(); at += staging.bytes()) {
        long bytes = Math.min(staging.bytes(), from.bytes() - at);
        if (from.isNative()) {
          gpu.copy(staging.address(), from.address() + at, bytes);
          part.pointInto(to, at, bytes).copyFrom(staging.address(), bytes);
        } else {
          part.pointInto(from, at, bytes).copyTo(staging.address(), bytes);
          gpu.copy(to.address() + at, staging.address(), bytes);
        }
      }
    }
  }
}

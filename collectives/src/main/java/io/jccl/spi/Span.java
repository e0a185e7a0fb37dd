package io.jccl.spi;

import io.jccl.presets.HostKernels;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A movable window on host memory: either native memory or a primitive array. It is pointed anew
 * for each chunk, so that moving data allocates nothing, and it checks no bounds.
 */
public final class Span {
  // The kinds of array are numbered as in the native code: byte, short, int, long, float, double.
  private static final int[] WIDTH_SHIFT_BY_KIND = {0, 1, 2, 3, 2, 3};

  private static final int STAGING_BYTES = 16 * 1024;

  /**
   * Bytes pass through this native memory when they are copied between arrays of different types.
   */
  private static final ThreadLocal<ByteBuffer> STAGING =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(STAGING_BYTES));

  private @Nullable Object array;
  private int arrayKind;
  private long position;
  private long bytes;

  /** Points at native memory. */
  public Span pointAt(long address, long bytes) {
    return point(null, 0, address, bytes);
  }

  /** Points into an array of byte, short, int, long, float or double, at whole elements. */
  public Span pointAt(Object array, long offsetBytes, long bytes) {
    return point(array, kindOf(array), offsetBytes, bytes);
  }

  /** Points at a part of another span, which may be this one. */
  public Span pointInto(Span whole, long offsetBytes, long bytes) {
    return point(whole.array, whole.arrayKind, whole.position + offsetBytes, bytes);
  }

  private Span point(@Nullable Object array, int arrayKind, long position, long bytes) {
    // Storing a reference costs a collector barrier, and the array seldom changes.
    if (this.array != array) {
      this.array = array;
    }
    this.arrayKind = arrayKind;
    this.position = position;
    this.bytes = bytes;
    return this;
  }

  /** Returns the length of the span. */
  public long bytes() {
    return bytes;
  }

  /**
   * Returns whether the span has an {@link #address}. An array has none, since the garbage
   * collector moves it.
   */
  public boolean isNative() {
    return array == null;
  }

  /** Returns where the span starts, or throws if it is not {@linkplain #isNative native}. */
  public long address() {
    if (array != null) {
      throw new IllegalStateException("a heap array has no address");
    }
    return position;
  }

  /** Rounds a byte count down to what a copy can move: whole elements, in an array. */
  public long roundDown(long count) {
    int shift = WIDTH_SHIFT_BY_KIND[arrayKind];
    return count >> shift << shift;
  }

  /** Returns whether both spans begin at the same byte of memory. */
  public boolean startsAt(Span other) {
    return array == other.array && position == other.position;
  }

  /** Copies the first {@code count} bytes to native memory. */
  public void copyTo(long address, long count) {
    if (array == null) {
      HostKernels.copy(address, position, count);
    } else {
      HostKernels.readArray(array, arrayKind, elements(position), elements(count), address);
    }
  }

  /** Copies the first {@code count} bytes to the start of another span. */
  public void copyTo(Span target, long count) {
    if (target.array == null) {
      copyTo(target.position, count);
    } else if (array == null) {
      target.copyFrom(position, count);
    } else if (arrayKind == target.arrayKind) {
      System.arraycopy(
          array, elements(position), target.array, elements(target.position), elements(count));
    } else {
      copyToOtherKindOfArray(target, count);
    }
  }

  private void copyToOtherKindOfArray(Span target, long count) {
    long staging = HostKernels.addressOf(STAGING.get());
    long sourceStart = position;
    long targetStart = target.position;
    for (long done = 0; done < count; done += STAGING_BYTES) {
      long part = Math.min(STAGING_BYTES, count - done);
      position = sourceStart + done;
      target.position = targetStart + done;
      copyTo(staging, part);
      target.copyFrom(staging, part);
    }
    position = sourceStart;
    target.position = targetStart;
  }

  /** Fills the first {@code count} bytes from native memory. */
  public void copyFrom(long address, long count) {
    if (array == null) {
      HostKernels.copy(position, address, count);
    } else {
      HostKernels.writeArray(array, arrayKind, elements(position), elements(count), address);
    }
  }

  private int elements(long byteCount) {
    return (int) (byteCount >> WIDTH_SHIFT_BY_KIND[arrayKind]);
  }

  private static int kindOf(Object array) {
    if (array instanceof float[]) {
      return 4;
    } else if (array instanceof double[]) {
      return 5;
    } else if (array instanceof int[]) {
      return 2;
    } else if (array instanceof long[]) {
      return 3;
    } else if (array instanceof short[]) {
      return 1;
    } else if (array instanceof byte[]) {
      return 0;
    }
    throw new IllegalArgumentException("not an array of numbers: " + array.getClass().getName());
  }
}

package io.jccl.spi;

import io.jccl.presets.HostKernels;
import io.jccl.presets.NativeMemory;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A movable window on host memory: either native memory or a primitive array. It is pointed anew
 * for each chunk, so that moving data allocates nothing, and it checks no bounds.
 */
public final class Span {
  private static final int STAGING_BYTES = 16 * 1024;

  /**
   * Bytes pass through this native memory when they are copied between arrays of different types.
   */
  private static final ThreadLocal<ByteBuffer> STAGING =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(STAGING_BYTES));

  private @Nullable Object array;

  /** An element of the array takes 2 to this power of bytes. It is 0 for native memory. */
  private int widthShift;

  private long position;
  private long bytes;

  /** Points at native memory. */
  public Span pointAt(long address, long bytes) {
    return point(null, 0, address, bytes);
  }

  /** Points into an array of byte, short, int, long, float or double, at whole elements. */
  public Span pointAt(Object array, long offsetBytes, long bytes) {
    return point(array, widthShiftOf(array), offsetBytes, bytes);
  }

  /** Points at a part of another span, which may be this one. */
  public Span pointInto(Span whole, long offsetBytes, long bytes) {
    return point(whole.array, whole.widthShift, whole.position + offsetBytes, bytes);
  }

  private Span point(@Nullable Object array, int widthShift, long position, long bytes) {
    // The array seldom changes, and storing it costs the garbage collector's write barrier.
    if (this.array != array) {
      this.array = array;
    }
    this.widthShift = widthShift;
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
    return count >> widthShift << widthShift;
  }

  /** Returns whether both spans begin at the same byte of memory. */
  public boolean startsAt(Span other) {
    return startsAt(other, 0);
  }

  /** Returns whether this span begins at an offset into another. */
  public boolean startsAt(Span other, long offsetBytes) {
    return array == other.array && position == other.position + offsetBytes;
  }

  /** Copies the first {@code count} bytes to native memory. */
  public void copyTo(long address, long count) {
    copyTo(0, address, count);
  }

  /** Copies {@code count} bytes, from an offset into this span, to native memory. */
  public void copyTo(long offsetBytes, long address, long count) {
    if (array == null) {
      NativeMemory.copy(address, position + offsetBytes, count);
    } else {
      NativeMemory.copyArray(array, position + offsetBytes, address, count, /* toArray= */ false);
    }
  }

  /** Copies the first {@code count} bytes to the start of another span. */
  public void copyTo(Span target, long count) {
    if (target.array == null) {
      copyTo(target.position, count);
    } else if (array == null) {
      target.copyFrom(position, count);
    } else if (array.getClass() == target.array.getClass()) {
      System.arraycopy(
          array, elements(position), target.array, elements(target.position), elements(count));
    } else {
      copyToOtherKindOfArray(target, count);
    }
  }

  private void copyToOtherKindOfArray(Span target, long count) {
    long staging = HostKernels.addressOf(STAGING.get());
    for (long done = 0; done < count; done += STAGING_BYTES) {
      long part = Math.min(STAGING_BYTES, count - done);
      copyTo(done, staging, part);
      target.copyFrom(done, staging, part);
    }
  }

  /** Fills the first {@code count} bytes from native memory. */
  public void copyFrom(long address, long count) {
    copyFrom(0, address, count);
  }

  /** Fills {@code count} bytes, from an offset into this span, from native memory. */
  public void copyFrom(long offsetBytes, long address, long count) {
    if (array == null) {
      NativeMemory.copy(position + offsetBytes, address, count);
    } else {
      NativeMemory.copyArray(array, position + offsetBytes, address, count, /* toArray= */ true);
    }
  }

  private int elements(long byteCount) {
    return (int) (byteCount >> widthShift);
  }

  private static int widthShiftOf(Object array) {
    if (array instanceof float[] || array instanceof int[]) {
      return 2;
    } else if (array instanceof double[] || array instanceof long[]) {
      return 3;
    } else if (array instanceof short[]) {
      return 1;
    } else if (array instanceof byte[]) {
      return 0;
    }
    throw new IllegalArgumentException("not an array of numbers: " + array.getClass().getName());
  }
}

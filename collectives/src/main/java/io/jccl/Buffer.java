package io.jccl;

import io.jccl.internal.gpu.DeviceCopy;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.OwnedMemory;
import io.jccl.internal.memory.Region;
import io.jccl.internal.session.OpenCalls;
import io.jccl.presets.HostKernels;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A run of elements of one type: on the heap, off it, or on a {@link Gpu}. It is a view: making one
 * copies nothing, and calls read and write the memory behind it. Views are immutable and can be
 * kept and reused.
 */
public final class Buffer implements AutoCloseable {
  /** This limit is far past any machine's memory, and low enough that no byte count overflows. */
  private static final long MAX_BYTES = 1L << 47;

  private final ElementType type;
  private final long count;
  private final @Nullable Object array;

  /** The first element's offset into the array in bytes, or its address if there is no array. */
  private final long position;

  /**
   * What the native memory belongs to: an {@link Allocation}, a direct NIO buffer or, for device
   * memory that the user owns, its GPU. It is null for arrays and for wrapped host memory.
   */
  private final @Nullable Object owner;

  /** Keeps memory from an {@code allocate} from being freed while any view of it is reachable. */
  private final @Nullable OwnedMemory owned;

  private final boolean isSlice;

  private Buffer(
      ElementType type, long count, @Nullable Object array, long position, @Nullable Object owner) {
    this(type, count, array, position, owner, null, false);
  }

  private Buffer(
      ElementType type,
      long count,
      @Nullable Object array,
      long position,
      @Nullable Object owner,
      @Nullable OwnedMemory owned,
      boolean isSlice) {
    this.owned = owned;
    this.isSlice = isSlice;
    this.type = type;
    this.count = count;
    this.array = array;
    this.position = position;
    this.owner = owner;
  }

  /** Views an array as int8. */
  public static Buffer of(byte[] array) {
    return new Buffer(ElementType.INT8, array.length, array, 0, null);
  }

  /**
   * Views an array that holds the bits of {@link ElementType#FLOAT16} or {@link
   * ElementType#BFLOAT16}.
   */
  public static Buffer of(short[] array, ElementType type) {
    return new Buffer(ElementType.FLOAT16, array.length, array, 0, null).as(type);
  }

  /** Views an array as int32. */
  public static Buffer of(int[] array) {
    return new Buffer(ElementType.INT32, array.length, array, 0, null);
  }

  /** Views an array as int64. */
  public static Buffer of(long[] array) {
    return new Buffer(ElementType.INT64, array.length, array, 0, null);
  }

  /** Views an array as float32. */
  public static Buffer of(float[] array) {
    return new Buffer(ElementType.FLOAT32, array.length, array, 0, null);
  }

  /** Views an array as float64. */
  public static Buffer of(double[] array) {
    return new Buffer(ElementType.FLOAT64, array.length, array, 0, null);
  }

  /**
   * Views the elements between the position and the limit of an NIO buffer, direct or not. A {@link
   * ByteBuffer} may hold any type, and any other NIO buffer only a type as wide as its own
   * elements. The buffer must be in the native byte order, whereas a new {@code ByteBuffer} is
   * big-endian. A read-only buffer must be direct, and can only be an input.
   */
  public static Buffer of(java.nio.Buffer buffer, ElementType type) {
    int width = widthOf(buffer);
    long bytes = (long) buffer.remaining() * width;
    if ((width > 1 && width != type.bytes()) || bytes % type.bytes() != 0) {
      throw new IllegalArgumentException(buffer + " does not hold whole elements of " + type);
    }
    if (type.bytes() > 1 && !orderOf(buffer).equals(ByteOrder.nativeOrder())) {
      throw new IllegalArgumentException(
          "the buffer is " + orderOf(buffer) + "; call order(ByteOrder.nativeOrder()) before use");
    }
    long start = (long) buffer.position() * width;
    if (buffer.isDirect()) {
      HostKernels.requireLoaded();
      return new Buffer(
          type, bytes / type.bytes(), null, HostKernels.addressOf(buffer) + start, buffer);
    }
    if (!buffer.hasArray()) {
      throw new IllegalArgumentException(buffer + " is not direct and does not show its array");
    }
    long offset = (long) buffer.arrayOffset() * width + start;
    return new Buffer(type, bytes / type.bytes(), buffer.array(), offset, null);
  }

  private static int widthOf(java.nio.Buffer buffer) {
    if (buffer instanceof CharBuffer) {
      throw new IllegalArgumentException("a CharBuffer holds no numbers");
    } else if (buffer instanceof ByteBuffer) {
      return 1;
    } else if (buffer instanceof ShortBuffer) {
      return 2;
    }
    return buffer instanceof IntBuffer || buffer instanceof FloatBuffer ? 4 : 8;
  }

  private static ByteOrder orderOf(java.nio.Buffer buffer) {
    if (buffer instanceof ByteBuffer bytes) {
      return bytes.order();
    } else if (buffer instanceof ShortBuffer shorts) {
      return shorts.order();
    } else if (buffer instanceof IntBuffer ints) {
      return ints.order();
    } else if (buffer instanceof LongBuffer longs) {
      return longs.order();
    }
    return buffer instanceof FloatBuffer floats ? floats.order() : ((DoubleBuffer) buffer).order();
  }

  /**
   * Allocates zeroed memory off the heap, of any length. It is freed by {@link #close}, or else
   * once no view of it is reachable; see {@link #address}.
   */
  public static Buffer allocate(ElementType type, long count) {
    return allocate(type, count, Allocation::of, new OwnedMemory.Scope());
  }

  static Buffer allocate(
      ElementType type, long count, LongFunction<Allocation> allocator, OwnedMemory.Scope scope) {
    long bytes = checkCount(type, count) * type.bytes();
    OwnedMemory owned = OwnedMemory.allocate(bytes, allocator, scope);
    Allocation allocation = owned.allocation();
    return new Buffer(type, count, null, allocation.address(), allocation, owned, false);
  }

  /**
   * Views native memory that someone else owns, such as an ND4J array. It cannot be checked: a
   * wrong address or count, or freeing it during a call, crashes the JVM.
   */
  public static Buffer wrap(long address, ElementType type, long count) {
    if (address <= 0 && count > 0) {
      throw new IllegalArgumentException("address " + address + " points at no memory");
    }
    return new Buffer(type, checkCount(type, count), null, address, null);
  }

  static Buffer onGpu(Accelerator gpu, long address, ElementType type, long count) {
    return new Buffer(type, count, null, address, gpu);
  }

  static long checkCount(ElementType type, long count) {
    long most = MAX_BYTES / type.bytes();
    if (count < 0 || count > most) {
      throw new IllegalArgumentException("count " + count + " is not between 0 and " + most);
    }
    return count;
  }

  /** The type of the elements. */
  public ElementType type() {
    return type;
  }

  /** The number of elements. */
  public long count() {
    return count;
  }

  /**
   * Whether this buffer came from a {@link Gpu}, so that its {@link #address} is a device pointer.
   */
  public boolean isOnGpu() {
    return Region.gpuOf(owner) != null;
  }

  /** A view of {@code count} elements from element {@code offset} on. Closing it frees nothing. */
  public Buffer slice(long offset, long count) {
    if (offset < 0 || count < 0 || count > this.count - offset) {
      throw new IllegalArgumentException(
          "a slice with offset %s and count %s does not fit in %s".formatted(offset, count, this));
    }
    return new Buffer(type, count, array, position + offset * type.bytes(), owner, owned, true);
  }

  /** The same bits as another type of the same width, such as uint32 for an {@code int[]}. */
  public Buffer as(ElementType other) {
    if (other.bytes() != type.bytes()) {
      throw new IllegalArgumentException(
          "%s takes %s bytes, but these elements have %s"
              .formatted(other, other.bytes(), type.bytes()));
    }
    return new Buffer(other, count, array, position, owner, owned, isSlice);
  }

  /**
   * The address of the first element of a buffer that is off the heap. Memory from an {@code
   * allocate} then stays until {@link #close} even if no view is reachable, since the address may
   * be in use. The exception is memory from a communicator that has failed and been closed, which
   * is freed once no view is reachable.
   */
  public long address() {
    if (array != null) {
      throw new IllegalStateException(this + " has no address");
    }
    if (owner instanceof Allocation allocation && allocation.isClosed()) {
      throw new IllegalStateException(this + " is closed");
    }
    if (owned != null) {
      owned.noteAddressHandedOut();
    }
    return position;
  }

  /**
   * A direct NIO view of the same memory, in the machine's byte order, through which Java code
   * reads and fills a buffer that is off the heap without a copy. Each call makes a new view, from
   * position 0 to the last byte, so keep it for reuse.
   *
   * <pre>{@code
   * FloatBuffer floats = gradient.asByteBuffer().asFloatBuffer();
   * }</pre>
   *
   * <p>Memory from an {@code allocate} stays, even after {@link #close}, until neither the view nor
   * anything made from it is reachable, so a view never touches freed memory. Memory from {@link
   * #wrap} is still its owner's to keep. Unlike {@link #copyTo}, a view does not wait for
   * asynchronous calls on the memory. The view of a read-only NIO buffer is read-only.
   *
   * @throws IllegalStateException if this buffer is on the heap, on a GPU or closed, or if it has 2
   *     GiB or more, which NIO cannot index; take a view of each {@link #slice} of such a buffer
   */
  @SuppressWarnings("ReachabilityFenceUsage") // The fence only keeps the owner reachable.
  public ByteBuffer asByteBuffer() {
    if (array != null || isOnGpu()) {
      throw new IllegalStateException(this + " has no direct view; use copyTo");
    }
    if (bytes() > Integer.MAX_VALUE) {
      throw new IllegalStateException(
          this + " is too long for one view; take views of slices under 2 GiB");
    }
    HostKernels.requireLoaded();
    ByteBuffer view = HostKernels.bufferAt(position, (int) bytes());
    // NIO's slices and typed views all refer to this first view, so it is the last to be collected.
    if (owned != null && !owned.keepFor(view)) {
      throw new IllegalStateException(this + " is closed");
    }
    if (owner instanceof java.nio.Buffer direct) {
      OwnedMemory.CLEANER.register(view, () -> Reference.reachabilityFence(direct));
      view = direct.isReadOnly() ? view.asReadOnlyBuffer() : view;
    }
    return view.order(ByteOrder.nativeOrder());
  }

  /**
   * Copies all elements to a buffer of the same type and count, to or from a GPU too. It waits for
   * this thread's {@linkplain Communicator#async asynchronous calls} on the same memory.
   *
   * @throws IllegalStateException in the body of a group, if a call that it has recorded writes
   *     this buffer or uses the target
   */
  public void copyTo(Buffer target) {
    if (target.type != type || target.count != count) {
      throw new IllegalArgumentException("cannot copy " + this + " to " + target);
    }
    HostKernels.requireLoaded();
    Region from = new Region();
    Region to = new Region();
    try {
      holdToRead(from);
      target.holdToWrite(to);
      OpenCalls earlier = OpenCalls.ofThisThread();
      earlier.awaitTurn(from, false, null);
      earlier.awaitTurn(to, true, null);
      if (from.isOnDevice() || to.isOnDevice()) {
        DeviceCopy.copy(from, to);
      } else {
        from.span().copyTo(to.span(), bytes());
      }
    } finally {
      from.drop();
      to.drop();
    }
  }

  /**
   * Frees memory that came from an {@code allocate} method, and so closes all views of it. The
   * memory itself stays until no call uses it and no {@linkplain #asByteBuffer NIO view} of it is
   * reachable. Closing a {@link #slice}, or a buffer over any other memory, does nothing.
   */
  @Override
  public void close() {
    if (owned != null && !isSlice) {
      owned.close();
    }
  }

  /** Points the region at this buffer, and keeps the memory until the region is dropped. */
  void holdToRead(Region region) {
    try {
      if (array != null) {
        region.holdArray(array, position, bytes());
      } else if (!region.holdNative(position, bytes(), owner)) {
        throw new IllegalArgumentException(this + " is closed");
      }
    } finally {
      // The cleaner could otherwise free the memory before the region has retained it.
      Reference.reachabilityFence(owned);
    }
  }

  void holdToWrite(Region region) {
    if (owner instanceof java.nio.Buffer direct && direct.isReadOnly()) {
      throw new IllegalArgumentException(this + " is read-only, so it cannot be an output");
    }
    holdToRead(region);
  }

  boolean overlaps(Buffer other) {
    return array == other.array
        && Math.max(position, other.position)
            < Math.min(position + bytes(), other.position + other.bytes());
  }

  /** Whether this buffer begins at element {@code offset} of another. */
  boolean startsAt(Buffer whole, long offset) {
    return array == whole.array && position == whole.position + offset * type.bytes();
  }

  private long bytes() {
    return count * type.bytes();
  }

  @Override
  public String toString() {
    Accelerator gpu = Region.gpuOf(owner);
    String where = gpu != null ? "on " + gpu : array == null ? "off the heap" : "on the heap";
    return "a buffer of %s %s %s".formatted(count, type, where);
  }
}

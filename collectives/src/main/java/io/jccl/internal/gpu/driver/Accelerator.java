package io.jccl.internal.gpu.driver;

import io.jccl.presets.DeviceRuntime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * One GPU, with the driver's operations on it. Streams and events are the driver's handles, and a
 * refusal by the driver is a {@link DeviceException}. Thread-safe.
 */
public final class Accelerator {
  /** The driver hands out, and exports, memory in pages of this size. */
  public static final long PAGE_BYTES = 2 << 20;

  // The constants and ordinals are those of device_runtime.h.
  private static final int CAPABILITY = 0;
  private static final int RESIDENT_BLOCKS = 1;
  private static final int MEMORY_BYTES = 2;

  private static final int OWNED_BY_HOST = 1 << 20;
  private static final int OWNER_UNKNOWN = OWNED_BY_HOST + 1;
  private static final int OVERRUN = OWNED_BY_HOST + 2;

  /** The kinds of memory that a kernel can reach. */
  public enum Memory {
    /** Device memory for this process and GPU alone. Freeing it waits for no kernel. */
    PRIVATE,
    /** Device memory that other processes, GPUs and NICs can reach. */
    SHAREABLE,
    /** Page-locked host memory, which is not zeroed. */
    PINNED
  }

  /** How a GPU reaches another's memory. */
  public enum Reach {
    NONE,
    BUS,
    NVLINK
  }

  final DeviceRuntime runtime;
  private final int index;
  private final GpuInfo card;

  /**
   * Freed pinned memory, by size. Giving it back to the driver would wait for every kernel, and one
   * may be waiting for this thread.
   */
  private final Map<Long, Deque<Long>> sparePinned = new HashMap<>();

  /**
   * The handles from {@link #watchGraph} that have not been ended. This object's lock guards them.
   */
  final Set<Long> watches = new HashSet<>();

  /** For each exported allocation, these say whether another process may still have it mapped. */
  private final Map<Long, List<BooleanSupplier>> importers = new HashMap<>();

  private long kernelStackBytes = -1;
  private boolean stackIsSet;

  Accelerator(DeviceRuntime runtime, int index) {
    this.runtime = runtime;
    this.index = index;
    List<String> lines = runtime.describe(index).lines().toList();
    card =
        new GpuInfo(
            lines.get(0),
            lines.get(1),
            lines.get(2).toLowerCase(Locale.ROOT),
            (int) attribute(CAPABILITY),
            (int) attribute(RESIDENT_BLOCKS),
            attribute(MEMORY_BYTES),
            lines.subList(3, lines.size()));
  }

  public int index() {
    return index;
  }

  public GpuInfo card() {
    return card;
  }

  private long attribute(int which) {
    return check(runtime.attribute(index, which), "tell its properties");
  }

  long check(long result, String action) {
    if (result < 0) {
      throw new DeviceException(
          "%s cannot %s: %s".formatted(this, action, runtime.errorText((int) -result)));
    }
    return result;
  }

  /**
   * Loads the kernel, and sets the stack size if asked. Both steps can wait for all kernels, so
   * each happens once, before a rank's first launch.
   */
  public synchronized void loadKernel(boolean setsStack) {
    if (kernelStackBytes < 0) {
      kernelStackBytes = check(runtime.loadKernel(index), "load JCCL's kernel");
    }
    if (setsStack && !stackIsSet && kernelStackBytes > 0) {
      stackIsSet = runtime.setStackBytes(index, kernelStackBytes) == 0;
    }
  }

  public long allocate(Memory memory, long bytes) {
    synchronized (sparePinned) {
      Deque<Long> spares = memory == Memory.PINNED ? sparePinned.get(bytes) : null;
      if (spares != null && !spares.isEmpty()) {
        return spares.pop();
      }
    }
    String what = memory == Memory.PINNED ? " bytes of pinned host memory" : " bytes";
    return check(
        WaitingKernels.callDriver(() -> runtime.reserve(index, memory.ordinal(), bytes)),
        "allocate " + bytes + what);
  }

  /**
   * Frees memory, and never throws: after a GPU fault the driver refuses every request, but the
   * memory is gone anyway. Shareable memory goes only once no other process has it mapped, and no
   * kernel waits for a peer.
   */
  public void free(Memory memory, long address, long bytes) {
    if (memory == Memory.PINNED) {
      synchronized (sparePinned) {
        sparePinned.computeIfAbsent(bytes, key -> new ArrayDeque<>()).push(address);
      }
    } else if (memory == Memory.PRIVATE) {
      runtime.release(index, memory.ordinal(), address);
    } else {
      WaitingKernels.runWhenNoneWaits(
          () -> !isImported(address), () -> runtime.release(index, memory.ordinal(), address));
    }
  }

  /**
   * Delays the freeing of an exported allocation, since CUDA leaves it undefined to free memory
   * that another process has mapped.
   */
  public void addImporter(long address, BooleanSupplier hasItMapped) {
    synchronized (importers) {
      // The importers that are done are forgotten here, so that they do not pile up.
      List.copyOf(importers.keySet()).forEach(this::isImported);
      importers.computeIfAbsent(address, key -> new ArrayList<>()).add(hasItMapped);
    }
  }

  /**
   * Returns whether another process may have the allocation mapped, and forgets those that have
   * not.
   */
  private boolean isImported(long address) {
    synchronized (importers) {
      List<BooleanSupplier> own = importers.getOrDefault(address, new ArrayList<>());
      own.removeIf(hasItMapped -> !hasItMapped.getAsBoolean());
      if (own.isEmpty()) {
        importers.remove(address);
      }
      return !own.isEmpty();
    }
  }

  /**
   * Returns why a range is not this GPU's memory, in words that follow the range's name, or empty
   * if it is.
   */
  public Optional<String> whyForeign(long address, long bytes) {
    int owner = (int) check(runtime.ownerOf(index, address, bytes), "look a pointer up");
    if (owner == index) {
      return Optional.empty();
    }
    return Optional.of(
        switch (owner) {
          case OWNED_BY_HOST -> "is pinned host memory";
          case OWNER_UNKNOWN -> "is host memory, or has been freed";
          case OVERRUN -> "runs past the end of its allocation";
          default -> "is on GPU " + owner;
        });
  }

  /** Returns the address at which the allocation around an address begins. */
  public long startOf(long address) {
    return check(runtime.startOf(index, address), "look a pointer up");
  }

  /** Copies between any two kinds of memory, and returns when the copy is done. */
  public void copy(long target, long source, long bytes) {
    long stream = threadStream();
    copy(stream, target, source, bytes);
    synchronize(stream);
  }

  public void copy(long stream, long target, long source, long bytes) {
    check(runtime.copy(index, stream, target, source, bytes), "copy");
  }

  /** Returns the IPC handle by which another process maps a whole shareable allocation. */
  public long[] export(long address) {
    long[] handle = new long[DeviceRuntime.HANDLE_WORDS];
    check(runtime.exportMemory(index, address, handle), "share memory with another process");
    return handle;
  }

  public long openImport(long[] handle) {
    return check(runtime.importMemory(index, handle), "map another process's memory");
  }

  /**
   * Unmaps another process's memory. That may wait for the whole device, so call this within {@link
   * WaitingKernels#runWhenNoneWaits}.
   */
  public void closeImport(long address) {
    runtime.closeImport(index, address);
  }

  /**
   * Returns a dma-buf descriptor for whole pages of shareable memory, which the caller closes, or
   * -1 if the driver has none.
   */
  public int dmaBuf(long address, long bytes) {
    return Math.max(-1, runtime.dmaBuf(index, address, bytes));
  }

  public Reach reach(Accelerator peer) {
    return Reach.values()[(int) check(runtime.reach(index, peer.index), "probe " + peer)];
  }

  public void enablePeer(Accelerator peer) {
    check(WaitingKernels.callDriver(() -> runtime.enablePeer(index, peer.index)), "reach " + peer);
  }

  /** The calling thread's own stream, which waits for no other. */
  public long threadStream() {
    return check(runtime.threadStream(index), "make a stream");
  }

  /** Returns true for the legacy default stream, and for any stream that takes turns with it. */
  public boolean waitsForDefaultStream(long stream) {
    return check(runtime.waitsForDefaultStream(index, stream), "use the stream") == 1;
  }

  public boolean isIdle(long stream) {
    return check(runtime.isIdle(index, stream), "finish a stream's work") == 1;
  }

  public void synchronize(long stream) {
    check(runtime.synchronize(index, stream), "finish a stream's work");
  }

  public long newEvent() {
    return check(runtime.newEvent(index), "make an event");
  }

  public void record(long event, long stream) {
    check(runtime.record(index, event, stream), "record an event");
  }

  public void waitFor(long event, long stream) {
    check(runtime.waitFor(index, event, stream), "wait for an event");
  }

  /**
   * Whether an event has happened. After a GPU fault the event counts as having happened, since
   * nothing runs any more.
   */
  public boolean hasHappened(long event) {
    return runtime.hasHappened(index, event) != 0;
  }

  public void destroyEvent(long event) {
    runtime.destroyEvent(index, event);
  }

  public void launch(long stream, int blocks, int threads, long[] words) {
    check(runtime.launch(index, stream, blocks, threads, words), "launch JCCL's kernel");
  }

  public boolean isCapturing(long stream) {
    return check(runtime.isCapturing(index, stream), "use the stream") == 1;
  }

  /**
   * Returns a <em>watch</em>, which tells when the graph that a stream is capturing, and all that
   * are made from it, are destroyed.
   */
  public synchronized long watchGraph(long stream) {
    long watch = check(runtime.watchGraph(index, stream), "add to the graph");
    watches.add(watch);
    return watch;
  }

  /**
   * Returns whether a watch's graphs are destroyed. If they are, the watch must not be used again.
   */
  public synchronized boolean endWatchIfGone(long watch) {
    boolean gone = runtime.isGraphGone(watch);
    if (gone) {
      watches.remove(watch);
      runtime.endWatch(watch);
    }
    return gone;
  }

  @Override
  public String toString() {
    return "GPU " + index;
  }
}

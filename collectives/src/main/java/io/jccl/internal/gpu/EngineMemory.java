package io.jccl.internal.gpu;

import io.jccl.internal.gpu.Reserve.Need;
import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Memory;
import io.jccl.internal.memory.Allocation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Gives one rank's engine its memory from the {@link Reserve}, and frees it all at the end. */
final class EngineMemory implements AutoCloseable {
  /** This is the size of struct Control in program.h. */
  static final long CONTROL_BYTES = (16 + GpuLayout.MAX_CHANNELS) * Long.BYTES;

  /** The reserve gives each rank this many slabs, each of which holds programs of one size. */
  private static final int PROGRAM_SLABS = 4;

  /** The reserve lets each block of a rank save a program of this size. */
  private static final long SAVED_BYTES_PER_BLOCK = 64 << 10;

  private static final long MIN_GROWN_BYTES = 1 << 20;
  private static final long MAX_RESERVED_SCRATCH_BYTES = 128 << 20;

  private final Accelerator gpu;
  private final GpuLayout layout;
  private final Reserve reserve;
  private final Queue<Runnable> atClose = new ConcurrentLinkedQueue<>();

  EngineMemory(Accelerator gpu, GpuLayout layout, String communicator) {
    this.gpu = gpu;
    this.layout = layout;
    reserve = Reserve.open(communicator);
  }

  Reserve reserve() {
    return reserve;
  }

  /** Returns memory that is freed when the engine closes, unless the caller closes it sooner. */
  Allocation take(Memory kind, long bytes) {
    Allocation allocation = reserve.take(new Need(gpu, kind, bytes));
    atClose.add(allocation::close);
    return allocation;
  }

  void atClose(Runnable work) {
    atClose.add(work);
  }

  /**
   * Returns scratch memory of at least so many bytes, and closes the old one if it is too small.
   */
  Allocation scratch(Allocation old, long bytes) {
    return atLeast(old, bytes, reservedScratchBytes());
  }

  /** As {@link #scratch}, for the memory in which blocks save their progress. */
  Allocation saved(Allocation old, long bytes) {
    return atLeast(old, bytes, reservedSavedBytes());
  }

  private Allocation atLeast(Allocation old, long bytes, long reservedBytes) {
    if (old.bytes() >= bytes) {
      return old;
    }
    long rounded = Math.max(MIN_GROWN_BYTES, Long.highestOneBit(bytes - 1) << 1);
    Allocation larger =
        take(
            Memory.PRIVATE,
            reserve.isStocked() && bytes <= reservedBytes ? reservedBytes : rounded);
    old.close();
    return larger;
  }

  /** A schedule has about one slot of two pieces for each rank, and twice that for a mean. */
  private long reservedScratchBytes() {
    long slotBytes = 2 * layout.pieceBytes + GpuConnection.Side.SLOT_PADDING;
    return Math.min(MAX_RESERVED_SCRATCH_BYTES, 2L * layout.size() * slotBytes * layout.channels);
  }

  private long reservedSavedBytes() {
    return SAVED_BYTES_PER_BLOCK * layout.channels;
  }

  /** Returns what the engine of a rank on that GPU takes, apart from its connections. */
  List<Need> needsOn(Accelerator other) {
    List<Need> needs = new ArrayList<>();
    needs.add(new Need(other, Memory.PINNED, KernelStatus.bytesFor(layout.size())));
    needs.addAll(
        Collections.nCopies(
            PROGRAM_SLABS, new Need(other, Memory.PINNED, ProgramBuffers.SLAB_BYTES)));
    // The two zeros are the empty scratch and saved memory with which an engine starts.
    for (long bytes :
        new long[] {CONTROL_BYTES, 0, 0, reservedScratchBytes(), reservedSavedBytes()}) {
      needs.add(new Need(other, Memory.PRIVATE, bytes));
    }
    return needs;
  }

  @Override
  public void close() {
    atClose.forEach(Runnable::run);
    reserve.close();
  }
}

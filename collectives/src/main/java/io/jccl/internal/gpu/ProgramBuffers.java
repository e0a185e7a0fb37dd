package io.jccl.internal.gpu;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Memory;
import io.jccl.internal.memory.Allocation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pool of pinned memory for {@link DeviceProgram}s. A kernel reads its program when it starts,
 * which may be long after its launch. So each buffer is kept, with all memory that its program
 * refers to, until its launch has ended or its CUDA graph is gone.
 */
final class ProgramBuffers {
  static final int MAX_LAUNCHES_AHEAD = 128;

  private static final int MIN_BYTES = 4 << 10;
  static final int SLAB_BYTES = MAX_LAUNCHES_AHEAD * MIN_BYTES;

  /** The memory of one program, and the allocations that the program keeps alive. */
  static final class ProgramBuffer {
    final long address;
    private final int sizeClass;
    private final List<Allocation> held = new ArrayList<>();

    /**
     * The ticket of the launch, or the handle from {@link Accelerator#watchGraph}, whose end frees
     * this buffer.
     */
    private long token;

    private @Nullable GraphRegistrations registrations;

    private ProgramBuffer(long address, int sizeClass) {
      this.address = address;
      this.sizeClass = sizeClass;
    }

    /** Retains an allocation that the caller holds already, and that its owner may have closed. */
    void hold(Allocation allocation) {
      allocation.retain();
      held.add(allocation);
    }
  }

  private final Accelerator gpu;
  private final KernelStatus status;
  private final EngineMemory memory;
  private final List<Deque<ProgramBuffer>> spares =
      Stream.<Deque<ProgramBuffer>>generate(ArrayDeque::new).limit(Integer.SIZE).toList();
  private final Deque<ProgramBuffer> launched = new ArrayDeque<>();
  private final List<ProgramBuffer> captured = new ArrayList<>();

  ProgramBuffers(Accelerator gpu, EngineMemory memory, KernelStatus status) {
    this.gpu = gpu;
    this.memory = memory;
    this.status = status;
  }

  ProgramBuffer take(int bytes) {
    int sizeClass = Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(bytes, MIN_BYTES) - 1);
    Deque<ProgramBuffer> ofSize = spares.get(sizeClass);
    if (ofSize.isEmpty()) {
      Allocation slab = memory.take(Memory.PINNED, Math.max(SLAB_BYTES, 1L << sizeClass));
      for (long at = 0; at < slab.bytes(); at += 1L << sizeClass) {
        ofSize.add(new ProgramBuffer(slab.address() + at, sizeClass));
      }
    }
    return ofSize.pop();
  }

  void keepUntilEnded(ProgramBuffer buffer, long ticket) {
    buffer.token = ticket;
    launched.add(buffer);
  }

  void keepWithGraph(ProgramBuffer buffer, long watch, @Nullable GraphRegistrations registrations) {
    buffer.token = watch;
    buffer.registrations = registrations;
    captured.add(buffer);
  }

  /** Frees the buffers of the launches that have ended, and returns how many have not. */
  int reclaimLaunches() {
    while (!launched.isEmpty() && status.hasEnded(launched.getFirst().token)) {
      free(launched.removeFirst());
    }
    return launched.size();
  }

  /** Frees the buffers of the graphs that are gone, and returns whether no graph is left. */
  boolean reclaimGraphs() {
    for (int i = captured.size() - 1; i >= 0; i--) {
      if (gpu.endWatchIfGone(captured.get(i).token)) {
        free(captured.remove(i));
      }
    }
    return captured.isEmpty();
  }

  private void free(ProgramBuffer buffer) {
    if (buffer.registrations != null) {
      buffer.registrations.retract();
      buffer.registrations = null;
    }
    for (int i = 0; i < buffer.held.size(); i++) {
      buffer.held.get(i).release();
    }
    buffer.held.clear();
    spares.get(buffer.sizeClass).push(buffer);
  }

  /** Releases what the programs hold. No kernel may be running, and no graph may be left. */
  void close() {
    launched.forEach(this::free);
  }
}

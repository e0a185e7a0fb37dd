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
 * Pinned memory for programs. A kernel reads its program when it starts, so an image stays, with
 * all memory that it names, until its launch has ended or its graph is gone.
 */
final class ProgramBuffers {
  static final int MOST_LAUNCHES_AHEAD = 128;

  private static final int LEAST_BYTES = 4 << 10;
  private static final int SLAB_BYTES = MOST_LAUNCHES_AHEAD * LEAST_BYTES;

  static final class Image {
    final long address;
    private final int sizeClass;
    private final List<Allocation> held = new ArrayList<>();

    /** A ticket, or the watch on a graph. */
    private long token;

    private @Nullable GraphRegistrations registrations;

    private Image(long address, int sizeClass) {
      this.address = address;
      this.sizeClass = sizeClass;
    }

    /** The caller holds it already, so it is not gone even if its owner has closed it. */
    void hold(Allocation allocation) {
      allocation.retain();
      held.add(allocation);
    }
  }

  private final Accelerator gpu;
  private final KernelStatus status;
  private final List<Allocation> slabs = new ArrayList<>();
  private final List<Deque<Image>> spares =
      Stream.<Deque<Image>>generate(ArrayDeque::new).limit(Integer.SIZE).toList();
  private final Deque<Image> launched = new ArrayDeque<>();
  private final List<Image> captured = new ArrayList<>();

  ProgramBuffers(Accelerator gpu, KernelStatus status) {
    this.gpu = gpu;
    this.status = status;
    // Pinning memory may hold launches up, so the usual need is met before any kernel waits.
    free(take(0));
  }

  Image take(int bytes) {
    int sizeClass = Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(bytes, LEAST_BYTES) - 1);
    Deque<Image> ofSize = spares.get(sizeClass);
    if (ofSize.isEmpty()) {
      Allocation slab = Allocation.of(gpu, Memory.PINNED, Math.max(SLAB_BYTES, 1L << sizeClass));
      slabs.add(slab);
      for (long at = 0; at < slab.bytes(); at += 1L << sizeClass) {
        ofSize.add(new Image(slab.address() + at, sizeClass));
      }
    }
    return ofSize.pop();
  }

  void keepUntilEnded(Image image, long ticket) {
    image.token = ticket;
    launched.add(image);
  }

  void keepWithGraph(Image image, long watch, @Nullable GraphRegistrations registrations) {
    image.token = watch;
    image.registrations = registrations;
    captured.add(image);
  }

  /** Frees what has ended, and returns how many launches have not. */
  int reclaimLaunches() {
    while (!launched.isEmpty() && status.hasEnded(launched.getFirst().token)) {
      free(launched.removeFirst());
    }
    return launched.size();
  }

  /** Frees what was captured into graphs that are gone, and returns whether none is left. */
  boolean reclaimGraphs() {
    for (int i = captured.size() - 1; i >= 0; i--) {
      if (gpu.endWatchIfGone(captured.get(i).token)) {
        free(captured.remove(i));
      }
    }
    return captured.isEmpty();
  }

  private void free(Image image) {
    if (image.registrations != null) {
      image.registrations.retract();
      image.registrations = null;
    }
    for (int i = 0; i < image.held.size(); i++) {
      image.held.get(i).release();
    }
    image.held.clear();
    spares.get(image.sizeClass).push(image);
  }

  /** No kernel may be running, and no graph be left. */
  void close() {
    launched.forEach(this::free);
    slabs.forEach(Allocation::close);
  }
}

package io.jccl.tools.replay;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.tools.common.HeapBuffers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The memory with which one rank replays its calls. It holds zeros. There is one allocation for
 * each element type on and off the heap, just large enough for the largest step, and each call gets
 * slices of it.
 */
final class ReplayBuffers implements AutoCloseable {
  /** Describes a buffer that a call needs. */
  record BufferSpec(ElementType type, long count, boolean onHeap) {
    static final List<String> MEMORIES = List.of("heap", "offheap");

    static BufferSpec of(ElementType type, long count, String memory) {
      return new BufferSpec(type, Math.min(count, Fields.MAX_ELEMENTS), memory.equals("heap"));
    }

    private Kind kind() {
      return new Kind(type, onHeap);
    }
  }

  private record Kind(ElementType type, boolean onHeap) {}

  private final Map<Kind, Long> counts = new HashMap<>();
  private final Map<Kind, Buffer> memory = new HashMap<>();

  /**
   * Only adds up the sizes, so that they can be checked against a limit before anything is
   * allocated.
   */
  ReplayBuffers(List<ReplayStep> steps) {
    for (ReplayStep step : steps) {
      Map<Kind, Long> wanted = new HashMap<>();
      for (TracedCall traced : step.calls()) {
        traced
            .call()
            .bufferSpecs()
            .forEach(spec -> wanted.merge(spec.kind(), spec.count(), ReplayBuffers::sum));
      }
      wanted.forEach((kind, count) -> counts.merge(kind, count, Math::max));
    }
  }

  /** The sum saturates at a count that is past every limit, so it cannot overflow. */
  private static long sum(long one, long other) {
    return Math.min(one + other, Fields.MAX_ELEMENTS);
  }

  long bytes() {
    return counts.entrySet().stream()
        .mapToLong(allocation -> allocation.getKey().type().bytes() * allocation.getValue())
        .sum();
  }

  /** Returns the buffers of each call of a step. None overlap, since the calls run together. */
  List<List<Buffer>> buffersFor(ReplayStep step) {
    Map<Kind, Long> used = new HashMap<>();
    List<List<Buffer>> all = new ArrayList<>();
    for (TracedCall traced : step.calls()) {
      List<Buffer> buffers = new ArrayList<>();
      for (BufferSpec spec : traced.call().bufferSpecs()) {
        long end = used.merge(spec.kind(), spec.count(), Long::sum);
        Buffer allocation = memory.computeIfAbsent(spec.kind(), this::allocate);
        buffers.add(allocation.slice(end - spec.count(), spec.count()));
      }
      all.add(buffers);
    }
    return all;
  }

  private Buffer allocate(Kind kind) {
    ElementType type = kind.type();
    long count = counts.getOrDefault(kind, 0L);
    // The heap buffers of one step may together exceed the longest Java array, and are then
    // allocated off the heap.
    if (!kind.onHeap() || count > Integer.MAX_VALUE - 8) {
      return Buffer.allocate(type, count);
    }
    return HeapBuffers.allocate(type, (int) count);
  }

  @Override
  public void close() {
    memory.values().forEach(Buffer::close);
    memory.clear();
  }
}

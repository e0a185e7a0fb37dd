package io.jccl.tools.replay;

import io.jccl.Buffer;
import io.jccl.ElementType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One rank's made-up data: zeros, in just enough memory of each kind for its largest step. */
final class Arenas implements AutoCloseable {
  /** A buffer that a call wants. */
  record Need(ElementType type, long count, boolean onHeap) {
    static final List<String> MEMORIES = List.of("heap", "offheap");

    static Need of(ElementType type, long count, String memory) {
      return new Need(type, Math.min(count, Fields.MOST_ELEMENTS), memory.equals("heap"));
    }

    private Kind kind() {
      return new Kind(type, onHeap);
    }
  }

  private record Kind(ElementType type, boolean onHeap) {}

  private final Map<Kind, Long> counts = new HashMap<>();
  private final Map<Kind, Buffer> memory = new HashMap<>();

  /** Allocates nothing yet. */
  Arenas(List<Step> steps) {
    for (Step step : steps) {
      Map<Kind, Long> wanted = new HashMap<>();
      for (Made made : step.calls()) {
        made.call().needs().forEach(need -> wanted.merge(need.kind(), need.count(), Arenas::sum));
      }
      wanted.forEach((kind, count) -> counts.merge(kind, count, Math::max));
    }
  }

  /** Stops at a count that is past every limit, so that it cannot overflow. */
  private static long sum(long one, long other) {
    return Math.min(one + other, Fields.MOST_ELEMENTS);
  }

  long bytes() {
    return counts.entrySet().stream()
        .mapToLong(arena -> arena.getKey().type().bytes() * arena.getValue())
        .sum();
  }

  /** The buffers for each call of a step. None overlap, since the calls run together. */
  List<List<Buffer>> buffersFor(Step step) {
    Map<Kind, Long> used = new HashMap<>();
    List<List<Buffer>> all = new ArrayList<>();
    for (Made made : step.calls()) {
      List<Buffer> buffers = new ArrayList<>();
      for (Need need : made.call().needs()) {
        long end = used.merge(need.kind(), need.count(), Long::sum);
        Buffer arena = memory.computeIfAbsent(need.kind(), this::allocate);
        buffers.add(arena.slice(end - need.count(), need.count()));
      }
      all.add(buffers);
    }
    return all;
  }

  private Buffer allocate(Kind kind) {
    ElementType type = kind.type();
    long count = counts.getOrDefault(kind, 0L);
    // Several arrays of one step may together be longer than any one array.
    if (!kind.onHeap() || count > Integer.MAX_VALUE - 8) {
      return Buffer.allocate(type, count);
    }
    return switch (type.bytes()) {
      case Byte.BYTES -> Buffer.of(new byte[(int) count]).as(type);
      case Short.BYTES -> Buffer.of(new short[(int) count], type);
      case Integer.BYTES -> Buffer.of(new int[(int) count]).as(type);
      default -> Buffer.of(new long[(int) count]).as(type);
    };
  }

  @Override
  public void close() {
    memory.values().forEach(Buffer::close);
    memory.clear();
  }
}

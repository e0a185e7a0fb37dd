package io.jccl.internal.gpu;

import io.jccl.internal.gpu.driver.Accelerator;
import io.jccl.internal.gpu.driver.Accelerator.Memory;
import io.jccl.internal.memory.Allocation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The memory from which one communicator's ranks in this process take what their engines need.
 * Allocating may wait for a kernel, which may be waiting for the very rank that allocates. So
 * before the first kernel waits on a GPU, the reserve is <em>stocked</em> with what all these ranks
 * are likely to need. Thread-safe.
 */
final class Reserve implements AutoCloseable {
  /** One allocation that a rank may ask for. */
  record Need(Accelerator gpu, Memory kind, long bytes) {}

  private static final Map<String, Reserve> BY_COMMUNICATOR = new HashMap<>();

  private final String communicator;
  private final Map<Need, Deque<Allocation>> spares = new HashMap<>();

  /** These needs were met before the reserve was stocked, and so get no spare. */
  private final List<Need> met = new ArrayList<>();

  private int users;
  private volatile boolean isStocked;

  private Reserve(String communicator) {
    this.communicator = communicator;
  }

  /** Each rank opens the reserve once, and the last to close it frees what is left. */
  static Reserve open(String communicator) {
    synchronized (BY_COMMUNICATOR) {
      Reserve reserve = BY_COMMUNICATOR.computeIfAbsent(communicator, Reserve::new);
      reserve.users++;
      return reserve;
    }
  }

  boolean isStocked() {
    return isStocked;
  }

  /** Allocates a spare for each need that has not been met yet. Only the first call does so. */
  synchronized void stock(Supplier<List<Need>> needsOfAllRanks) {
    if (isStocked) {
      return;
    }
    for (Need need : needsOfAllRanks.get()) {
      if (!met.remove(need)) {
        spares.computeIfAbsent(need, key -> new ArrayDeque<>()).add(allocate(need));
      }
    }
    isStocked = true;
  }

  /** Returns a spare if there is one, and otherwise new memory. The caller must close it. */
  Allocation take(Need need) {
    synchronized (this) {
      if (!isStocked) {
        // Stocking must not end, and a kernel begin to wait, while this allocation is under way.
        met.add(need);
        return allocate(need);
      }
      Allocation spare = spares.getOrDefault(need, new ArrayDeque<>()).poll();
      if (spare != null) {
        return spare;
      }
    }
    return allocate(need);
  }

  private static Allocation allocate(Need need) {
    return Allocation.of(need.gpu, need.kind, need.bytes);
  }

  @Override
  public void close() {
    synchronized (BY_COMMUNICATOR) {
      if (--users > 0) {
        return;
      }
      BY_COMMUNICATOR.remove(communicator);
    }
    spares.values().forEach(ofOneNeed -> ofOneNeed.forEach(Allocation::close));
  }
}

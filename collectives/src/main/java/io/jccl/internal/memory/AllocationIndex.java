package io.jccl.internal.memory;

import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Finds the live allocation that holds an address. A look-up takes no lock and allocates nothing,
 * because every change replaces the sorted array. Thread-safe.
 */
final class AllocationIndex {
  private volatile Allocation[] ascending = {};

  synchronized void add(Allocation allocation) {
    ascending =
        ArrayUtils.insert(countUpTo(ascending, allocation.address()), ascending, allocation);
  }

  synchronized void remove(Allocation allocation) {
    ascending = ArrayUtils.removeElement(ascending, allocation);
  }

  @Nullable Allocation containing(long address, long bytes) {
    Allocation[] all = ascending;
    int last = countUpTo(all, address) - 1;
    return last >= 0 && address + bytes <= all[last].address() + all[last].bytes()
        ? all[last]
        : null;
  }

  /** Returns how many allocations begin at or below the address. */
  private static int countUpTo(Allocation[] all, long address) {
    int low = 0;
    int high = all.length;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (all[middle].address() <= address) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}

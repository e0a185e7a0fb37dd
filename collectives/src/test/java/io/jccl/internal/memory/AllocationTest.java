package io.jccl.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.spi.HostMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AllocationTest {
  private static final long BYTES = Allocation.MIN_INDEXED_BYTES;

  @Test
  void aRangeIsFoundOnlyInsideALiveAllocation() {
    List<Allocation> all = Stream.generate(() -> Allocation.of(BYTES)).limit(9).toList();
    for (Allocation one : all) {
      assertThat(Allocation.containing(one.address(), BYTES)).isSameAs(one);
      assertThat(Allocation.containing(one.address() + BYTES - 1, 1)).isSameAs(one);
      assertThat(Allocation.containing(one.address() + 1, BYTES)).isNull();
      one.close();
      assertThat(Allocation.containing(one.address(), 1)).isNull();
    }
  }

  @Test
  void watchersHearOfTheEndOnceTheLastUserHasLetGo() {
    List<HostMemory> freed = new ArrayList<>();
    Consumer<HostMemory> withdrawn = freed::add;
    Allocation allocation = Allocation.of(BYTES);
    allocation.watch(freed::add);
    allocation.watch(withdrawn);
    allocation.unwatch(withdrawn);
    assertThat(allocation.tryRetain()).isTrue();
    allocation.close();
    assertThat(freed).isEmpty();
    allocation.release();
    assertThat(freed).containsExactly(allocation);
  }
}

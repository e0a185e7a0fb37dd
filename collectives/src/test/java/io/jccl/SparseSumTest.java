package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SparseSumTest {
  private static final int WIDTH = 1 << 16;

  @Test
  void aResultThatIsDroppedUnclosedIsFreed() {
    long before = MemoryKind.bytesInUse();
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          var own = SparseRows.of(9, WIDTH, new long[] {comm.rank()}, Buffer.of(new float[WIDTH]));
          assertThat(comm.allReduceSparse(own).indices()).containsExactly(0, 1);
        });

    assertThat(MemoryKind.bytesInUse()).isLessThanOrEqualTo(before);
  }
}

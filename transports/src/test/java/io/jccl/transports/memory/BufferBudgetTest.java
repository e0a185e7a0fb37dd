package io.jccl.transports.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.ReduceOp;
import io.jccl.testing.Ranks;
import io.jccl.transports.ForcedTransport;
import io.jccl.transports.ThisProcess;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("HCCL_BUFFSIZE")
class BufferBudgetTest {
  @Test
  void aRanksPeersShareTheBudgetUnlessMcclsSizeIsSet() {
    assertThat(largestBufferKib("1", "")).isEqualTo(512);
    assertThat(largestBufferKib("1", "2M")).isEqualTo(2048);
  }

  @Test
  void aLargeBudgetChangesNothing() {
    assertThat(largestBufferKib("2048", "")).isEqualTo(largestBufferKib("", ""));
  }

  /** A segment of shared memory holds a link's two buffers, and less than 128 KiB besides. */
  private static long largestBufferKib(String hccl, String mccl) {
    AtomicLong largest = new AtomicLong();
    Ranks.run(
        3,
        ForcedTransport.SHM.options(
            "HCCL_BUFFSIZE", hccl, "MCCL_BUFFSIZE", mccl, "MCCL_PROTO", "Simple"),
        comm -> {
          int[] sum = new int[1 << 20];
          Arrays.fill(sum, comm.rank());
          comm.allReduce(sum, ReduceOp.SUM);
          assertThat(Arrays.stream(sum).distinct()).containsExactly(3);
          ThisProcess.segments().forEach(one -> largest.accumulateAndGet(one.bytes(), Math::max));
          comm.barrier();
        });
    return largest.get() / (128 << 10) * 64;
  }
}

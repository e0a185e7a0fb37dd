package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.sun.management.ThreadMXBean;
import io.jccl.spi.CommunicatorListener;
import io.jccl.spi.Launcher;
import io.jccl.testing.Ranks;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ScalarsTest {
  @Test
  void everyRankGetsTheResultAndNarrowArgumentsLoseNothing() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          int rank = comm.rank();
          assertThat(comm.allReduce(Integer.MAX_VALUE, ReduceOp.SUM))
              .isEqualTo(3L * Integer.MAX_VALUE);
          assertThat(comm.allReduce((1L << 60) + rank, ReduceOp.MAX)).isEqualTo((1L << 60) + 2);
          assertThat(comm.allReduce(-rank * rank, ReduceOp.AVG)).isEqualTo(-1L);
          assertThat(comm.allReduce(Float.MAX_VALUE, ReduceOp.SUM))
              .isEqualTo(3.0 * Float.MAX_VALUE);
          assertThat(comm.allReduce(rank + 0.5, ReduceOp.AVG)).isEqualTo(1.5);
          assertThat(comm.allReduce(rank == 1 ? Double.NaN : rank, ReduceOp.MIN)).isNaN();
        });
  }

  @Test
  void aGroupRefusesAScalarAndStaysUsable() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          assertThatIllegalStateException()
              .isThrownBy(() -> comm.group(() -> comm.allReduce(1, ReduceOp.SUM)))
              .withMessageContaining(
                  "allReduce of a scalar cannot be called inside group or async");
          assertThat(comm.allReduce(1, ReduceOp.SUM)).isEqualTo(2);
        });
  }

  @Test
  void anIntegerOnOneRankAndADoubleOnAnotherIsAMismatch() {
    Ranks.run(
        2,
        Map.of(),
        comm ->
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(
                    comm.rank() == 0
                        ? () -> comm.allReduce(0, ReduceOp.SUM)
                        : () -> comm.allReduce(0.0, ReduceOp.SUM))
                .withMessageContainingAll("1 int64", "1 float64"));
  }

  @Test
  void aScalarCallAllocatesNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Ranks.run(
        1,
        Map.of(),
        comm -> {
          long minBytes = Long.MAX_VALUE;
          for (int round = 0; round < 100; round++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            comm.allReduce(round, ReduceOp.SUM);
            comm.allReduce(0.5, ReduceOp.SUM);
            minBytes = Math.min(minBytes, threads.getCurrentThreadAllocatedBytes() - before);
          }
          assertThat(minBytes).isZero();
        });
  }

  @Test
  void theTraceHasAScalarAsACallOnOneElement() {
    TracingLauncher launcher = new TracingLauncher();
    try (UniqueId id = UniqueId.create();
        Communicator comm = Communicator.join(id.encode(), 0, 1, Map.of(), launcher)) {
      comm.allReduce(2.5, ReduceOp.MAX);
      comm.async(comm::barrier).await(Duration.ofMinutes(1));
    }
    assertThat(launcher.lines)
        .containsSubsequence(
            "AllReduce op=max type=float64 count=1 input=heap output=inplace", "barrier", "await");
  }

  private static final class TracingLauncher implements Launcher, CommunicatorListener {
    final List<String> lines = new ArrayList<>();

    @Override
    public CommunicatorListener listener() {
      return this;
    }

    @Override
    public boolean wantsTrace() {
      return true;
    }

    @Override
    public void onTrace(String line) {
      // A line begins with the communicator's id and the line's number.
      lines.add(line.split(" ", 3)[2]);
    }
  }
}

package io.jccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.jccl.testing.Ranks;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Test;

class SplitTest {
  @Test
  void coloursFormCommunicatorsOrderedByKeyAndThenByRank() {
    int[] colors = {7, 0, 7, Communicator.NO_COLOR, 7, 0};
    int[] keys = {5, 1, -2, 0, 5, 0};
    Ranks.run(
        6,
        Map.of(),
        comm -> {
          try (Communicator child = comm.split(colors[comm.rank()], keys[comm.rank()])) {
            if (comm.rank() == 3) {
              assertThat(child).isNull();
            } else {
              int[] members = new int[child.size()];
              child.allGather(Buffer.of(new int[] {comm.rank()}), Buffer.of(members));
              assertThat(members)
                  .isEqualTo(colors[comm.rank()] == 7 ? new int[] {2, 0, 4} : new int[] {5, 1});
            }
          }
          int[] count = {1};
          comm.allReduce(count, ReduceOp.SUM);
          assertThat(count).containsExactly(6);
        });
  }

  @Test
  void aSettingThatFailsOnlyOnceTheSplitHasBegunIsAFailureOfTheParent() {
    Ranks.run(
        2,
        Map.of(),
        comm ->
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(() -> comm.split(0, 0, Map.of("MCCL_NET", "Myrinet")))
                .withMessageContaining("MCCL_NET"));
  }

  @Test
  void abortingAParentEndsCallsOnItsChildren() {
    CyclicBarrier split = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          assertThatIllegalArgumentException()
              .isThrownBy(() -> comm.split(-2, 0))
              .withMessageContaining("-2");
          Communicator child = comm.split(0, 0);
          split.await();
          if (comm.rank() == 1) {
            comm.abort(new IllegalStateException("bad row"));
          }
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(child::barrier)
              .withMessageContaining("bad row");
        });
  }
}

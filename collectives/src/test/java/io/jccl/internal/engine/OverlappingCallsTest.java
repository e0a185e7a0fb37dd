package io.jccl.internal.engine;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.Handle;
import io.jccl.testing.OverlappingCalls;
import io.jccl.testing.Ranks;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Calls that share memory give the result of running in their order. */
class OverlappingCallsTest {
  /**
   * This count is more than any link buffers, so a send is still reading when a later call writes.
   */
  private static final int LARGE = 3_000_000;

  private static int[] filled(int value) {
    int[] values = new int[LARGE];
    Arrays.fill(values, value);
    return values;
  }

  private static void assertAll(int[] values, int expected) {
    assertThat(Arrays.stream(values).filter(value -> value != expected).count()).isZero();
  }

  @Test
  void aSendAndThenAReceiveSwapAnArrayThatIsWrappedTwice() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          int peer = 1 - comm.rank();
          int[] values = filled(comm.rank());
          comm.group(
              () -> {
                comm.send(Buffer.of(values), peer);
                comm.receive(Buffer.of(values), peer);
              });
          assertAll(values, peer);
        });
  }

  @Test
  void randomGroupsOnOverlappingSlices() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          for (int seed = 0; seed < 12; seed++) {
            new OverlappingCalls(comm, 20_001, comm::group).check(seed);
            new OverlappingCalls(comm, 3, body -> comm.async(body).await()).check(100 + seed);
          }
        });
  }

  @Test
  void aPeerMayMakeTheSameCallsWithoutAGroupAndInAnotherOrder() {
    Ranks.run(
        2,
        Map.of("HCCL_EXEC_TIMEOUT", "20"),
        comm -> {
          int[] values = filled(comm.rank() + 1);
          int[] other = filled(7);
          Buffer data = Buffer.of(values);
          if (comm.rank() == 0) {
            comm.group(
                () -> {
                  comm.broadcast(data, 0);
                  comm.send(data, 1);
                  comm.allReduce(data, SUM);
                  comm.send(data, 1);
                  comm.receive(data, 1);
                });
            assertAll(values, 7);
          } else {
            comm.send(Buffer.of(other), 0);
            comm.receive(Buffer.of(other), 0);
            assertAll(other, 1);
            comm.broadcast(data, 0);
            comm.allReduce(data, SUM);
            comm.receive(Buffer.of(other), 0);
            assertAll(other, 2);
          }
        });
  }

  @Test
  void usingWhatAnEarlierReceiveFillsIsRefusedBeforeAnythingIsSent() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          int peer = 1 - comm.rank();
          int[] values = {comm.rank(), comm.rank(), comm.rank()};
          Buffer all = Buffer.of(values);
          Buffer middle = all.slice(1, 1);
          for (Runnable use :
              new Runnable[] {() -> comm.send(all, peer), () -> comm.allReduce(all, SUM)}) {
            assertThatIllegalArgumentException()
                .isThrownBy(
                    () ->
                        comm.group(
                            () -> {
                              comm.receive(middle, peer);
                              use.run();
                            }))
                .withMessageContaining("a receive of 1 int32 from rank " + peer + " fills");
          }
          // The gap between the parts of a V operator is no part of its memory.
          comm.group(
              () -> {
                comm.receive(middle, peer);
                comm.allGatherV(
                    all.slice(2L * comm.rank(), 1), all, new long[] {1, 1}, new long[] {0, 2});
                comm.send(Buffer.of(new int[] {9}), peer);
              });
          assertThat(values).containsExactly(0, 9, 1);
        });
  }

  @Test
  void aBodyMayNotCopyWhatItsRecordedCallsUse() {
    Ranks.run(
        1,
        Map.of(),
        comm -> {
          Buffer input = Buffer.of(new int[] {4});
          Buffer output = Buffer.of(new int[1]);
          Buffer spare = Buffer.of(new int[1]);
          Communicator other = comm.split(0, 0);
          comm.async(
                  () -> {
                    comm.allReduce(input, output, SUM);
                    input.copyTo(spare);
                    for (Runnable early :
                        new Runnable[] {
                          () -> output.copyTo(spare),
                          () -> spare.copyTo(input),
                          () -> other.allReduce(output, SUM)
                        }) {
                      assertThatIllegalStateException()
                          .isThrownBy(early::run)
                          .withMessageContaining("only records");
                    }
                  })
              .await();
        });
  }

  @Test
  void copiesAndOtherCommunicatorsWaitForAnAsynchronousCall() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          Communicator alone = comm.split(comm.rank(), 0);
          int[] values = filled(1);
          int[] seen = new int[LARGE];
          Handle first = comm.async(() -> comm.allReduce(values, SUM));
          Buffer.of(values).copyTo(Buffer.of(seen));
          assertAll(seen, 2);
          Handle second = comm.async(() -> comm.allReduce(values, SUM));
          alone.allGather(Buffer.of(values), Buffer.of(seen));
          assertAll(seen, 4);
          first.await();
          second.await();
        });
  }
}

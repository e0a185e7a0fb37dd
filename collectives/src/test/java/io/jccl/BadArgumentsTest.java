package io.jccl;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.testing.Ranks;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class BadArgumentsTest {
  static Stream<Arguments> badCalls() {
    Buffer ten = floats(10);
    Buffer closed = Buffer.allocate(ElementType.FLOAT32, 10);
    closed.close();
    Buffer readOnly = Buffer.of(ByteBuffer.allocateDirect(4).asReadOnlyBuffer(), ElementType.INT8);
    return Stream.of(
        bad("the input has 10 and the output 9", comm -> comm.allReduce(ten, floats(9), SUM)),
        bad("float32 and int32", comm -> comm.allReduce(ten, Buffer.of(new int[10]), SUM)),
        bad("root 2 is not a rank", comm -> comm.broadcast(ten, 2)),
        bad("root -1 is not a rank", comm -> comm.broadcast(ten, -1)),
        bad("buffer of 8 for all, but it has 10", comm -> comm.allGather(floats(4), ten)),
        bad(
            "buffer of 10 for all, but it has 11",
            comm -> comm.reduceScatter(floats(11), floats(5), SUM)),
        bad("overlap", comm -> comm.allReduce(ten.slice(0, 5), ten.slice(1, 5), SUM)),
        bad("must begin at element 0", comm -> comm.allGather(ten.slice(5, 5), ten)),
        bad("root 7 is not a rank", comm -> comm.gather(ten, null, 7)),
        bad("peer 2 is not a rank", comm -> comm.receive(ten, 2)),
        bad("2 ranks divide, not 9", comm -> comm.allToAll(floats(9), floats(9))),
        bad("cannot run in place", comm -> comm.allToAll(ten, ten)),
        bad(
            "as many counts, not 1",
            comm -> comm.allGatherV(floats(1), ten, new long[1], pair(0, 1))),
        bad("count 5 at offset 6", comm -> comm.allGatherV(floats(1), ten, pair(1, 5), pair(0, 6))),
        bad(
            "count -1 at offset 6",
            comm -> comm.allGatherV(floats(1), ten, pair(1, -1), pair(0, 6))),
        bad(
            "rank 1 and rank 0 overlap",
            comm -> comm.allGatherV(floats(2), ten, pair(2, 2), pair(1, 0))),
        bad(
            "a count of 2, but its buffer has 3",
            comm -> comm.reduceScatterV(ten, pair(2, 2), pair(0, 2), floats(3), SUM)),
        bad(
            "itself 1 elements but expects 2",
            comm -> comm.allToAllV(ten, pair(1, 1), pair(0, 1), floats(4), pair(2, 2), pair(0, 2))),
        bad(
            "sends 11 elements",
            comm -> comm.allToAllVC(ten, floats(10), new long[][] {{5, 6}, {0, 0}})),
        bad("count -3", comm -> comm.allToAllVC(ten, floats(10), new long[][] {{0, 0}, {0, -3}})),
        bad("is closed", comm -> comm.allReduce(ten, closed, SUM)),
        bad("is read-only", comm -> comm.allReduce(readOnly, SUM)));
  }

  private static Arguments bad(String message, Consumer<Communicator> call) {
    return Arguments.of(message, call);
  }

  private static long[] pair(long first, long second) {
    return new long[] {first, second};
  }

  private static Buffer floats(int count) {
    return Buffer.of(new float[count]);
  }

  /** Only rank 0 makes the bad call, so the next one would not match had it sent anything. */
  @ParameterizedTest(name = "{0}")
  @MethodSource("badCalls")
  void aBadCallNamesTheValueAndLeavesTheCommunicatorUsable(
      String message, Consumer<Communicator> call) {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          if (comm.rank() == 0) {
            assertThatIllegalArgumentException()
                .isThrownBy(() -> call.accept(comm))
                .withMessageContaining(message);
          }
          int[] data = {comm.rank() + 1};
          comm.allReduce(data, SUM);
          assertThat(data).containsExactly(3);
        });
  }

  @Test
  void aClosedCommunicatorRefusesCalls() {
    Ranks.run(
        1,
        Map.of(),
        comm -> {
          comm.close();
          assertThatIllegalStateException()
              .isThrownBy(comm::barrier)
              .withMessageContaining("closed");
        });
  }

  @Test
  void joiningNamesABadRankOrSize() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Communicator.join("", 2, 2))
        .withMessageContaining("rank 2");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Communicator.join("", 0, 0))
        .withMessageContaining("size 0");
  }
}

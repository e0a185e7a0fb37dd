package io.jccl.transports;

import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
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
        bad("is closed", comm -> comm.allReduce(ten, closed, SUM)),
        bad("is read-only", comm -> comm.allReduce(readOnly, SUM)));
  }

  private static Arguments bad(String message, Consumer<Communicator> call) {
    return Arguments.of(message, call);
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

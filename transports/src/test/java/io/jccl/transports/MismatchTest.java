package io.jccl.transports;

import static io.jccl.ReduceOp.MAX;
import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class MismatchTest {
  /** A rank that only sends, or whose own peers agree with it, learns of it in its next call. */
  private static void assertAllFail(
      int size,
      IntFunction<Map<String, String>> options,
      Consumer<Communicator> call,
      String... parts) {
    Ranks.run(
        size,
        options,
        comm ->
            assertThatExceptionOfType(JcclException.class)
                .isThrownBy(
                    () -> {
                      call.accept(comm);
                      comm.barrier();
                    })
                .withMessageContainingAll(parts));
  }

  private static Buffer ints(long count) {
    return Buffer.of(new int[(int) count]);
  }

  @ParameterizedTest
  @EnumSource
  void differentCountsAreAnErrorThatShowsBoth(Route route) {
    assertAllFail(
        2,
        rank -> route.options(),
        comm -> comm.allReduce(new float[comm.rank() * 10], SUM),
        "rank 0 is in call 1, AllReduce(sum) of 0 float32",
        "rank 1 is in call 1, AllReduce(sum) of 10 float32");
  }

  @Test
  void differentReductionsAndTypesAreAnError() {
    assertAllFail(
        3,
        rank -> Map.of(),
        comm -> comm.allReduce(ints(4), comm.rank() == 2 ? MAX : SUM),
        "(max)",
        "(sum)");
    assertAllFail(
        2,
        rank -> Map.of(),
        comm -> comm.allReduce(comm.rank() == 0 ? ints(4) : Buffer.of(new float[4]), SUM),
        "4 int32",
        "4 float32");
  }

  /** Both ranks only receive, so no header travels at all. */
  @Test
  void ranksThatEachTakeTheOtherForTheRootDoNotWaitForEver() {
    assertAllFail(
        2,
        rank -> Map.of(),
        comm -> comm.scatter(null, ints(4), 1 - comm.rank()),
        "with root 0",
        "with root 1");
  }

  @Test
  void listedCountsThatDifferAreAnError() {
    for (long odd : new long[] {3, 2_000_000}) {
      assertAllFail(
          5,
          rank -> Map.of(),
          comm -> {
            long[] counts = {1, 1, 1, 1, comm.rank() == 2 ? odd : 2};
            comm.allGatherV(
                ints(counts[comm.rank()]), ints(4 + odd), counts, new long[] {0, 1, 2, 3, 4});
          },
          "rank 2 is in call 1, AllGatherV of int32 in counts with checksum");
    }
    assertAllFail(
        2,
        rank -> Map.of(),
        comm -> comm.allToAllVC(ints(9), ints(9), new long[][] {{1, 2}, {3, comm.rank()}}),
        "disagree",
        "AlltoAllVC");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pairwise", "fullmesh", "pipeline"})
  void anAllToAllVThatSendsWhatIsNotExpectedNamesThePair(String algorithm) {
    assertAllFail(
        4,
        rank -> Map.of("JCCL_HOST_ID", "server" + rank / 2, "HCCL_ALGO", "level1:" + algorithm),
        comm -> {
          long[] offsets = {0, 2, 4, 6};
          long[] sent = {2, 2, 2, comm.rank() == 0 ? 0 : 2};
          comm.allToAllV(ints(8), sent, offsets, ints(8), new long[] {2, 2, 2, 2}, offsets);
        },
        "AlltoAllV",
        "rank 3 expects 2 elements from rank 0, which sends 0");
  }
}

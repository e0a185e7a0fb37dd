package io.jccl.internal.failure;

import static io.jccl.ReduceOp.MAX;
import static io.jccl.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.testing.Ranks;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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
                .withMessageContainingAll(parts)
                .extracting(JcclException::reason)
                .isEqualTo(Reason.MISMATCH));
  }

  private static Buffer ints(long count) {
    return Buffer.of(new int[(int) count]);
  }

  @Test
  void differentCountsAreAnErrorThatShowsBoth() {
    assertAllFail(
        2,
        rank -> Map.of(),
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

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "operator  | AllGather of 2 int32",
        "type      | Reduce(sum) of 8 float32 with root 0",
        "count     | Reduce(sum) of 9 int32 with root 0",
        "reduction | Reduce(max) of 8 int32 with root 0",
        "root      | Reduce(sum) of 8 int32 with root 3",
        "order     | barrier"
      })
  void everyRankGetsATableInWhichTheOddRankStandsOut(String difference, String oddCall) {
    CountDownLatch inTheCall = new CountDownLatch(3);
    Consumer<Communicator> odd =
        comm -> {
          switch (difference) {
            case "operator" -> comm.allGather(ints(2), ints(8));
            case "type" -> comm.reduce(Buffer.of(new float[8]), null, SUM, 0);
            case "count" -> comm.reduce(ints(9), null, SUM, 0);
            case "reduction" -> comm.reduce(ints(8), null, MAX, 0);
            case "root" -> comm.reduce(ints(8), null, SUM, 3);
            default -> comm.barrier();
          }
        };
    Ranks.run(
        4,
        Map.of(),
        comm -> {
          comm.barrier();
          var failure =
              catchThrowableOfType(
                  JcclException.class,
                  () -> {
                    if (comm.rank() == 2) {
                      // This wait lets the others make their call 2, so that the report can show
                      // it.
                      inTheCall.await();
                      Thread.sleep(200);
                      odd.accept(comm);
                    } else {
                      inTheCall.countDown();
                      comm.reduce(ints(8), ints(8), SUM, 0);
                    }
                    comm.barrier();
                  });
          assertThat(failure.reason()).isEqualTo(Reason.MISMATCH);
          assertThat(failure)
              .hasMessageContainingAll(
                  "\nEach rank's call 2:\n  ranks 0, 1, 3: Reduce(sum) of 8 int32 with root 0"
                      + "\n  rank 2: "
                      + oddCall
                      + "\nLast calls");
        });
  }

  /** Each takes the other for the root, so both only send, and both calls return. */
  private static void onlySend(Communicator comm) {
    comm.reduce(ints(4), null, SUM, 1 - comm.rank());
  }

  @Test
  void ranksThatOnlySentFailAtTheirNextCall() {
    assertAllFail(2, rank -> Map.of(), MismatchTest::onlySend, "with root 0", "with root 1");
  }

  @Test
  void theNextCallFailsEvenIfItTakesOtherLinks() {
    CyclicBarrier sent = new CyclicBarrier(4);
    Ranks.run(
        4,
        Map.of("MCCL_ALGO", "Ring"),
        comm -> {
          // In a ring, each root's message goes to the next rank only, and here nobody reads it.
          comm.broadcast(ints(1), comm.rank());
          sent.await();
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(() -> comm.allToAll(ints(4), ints(4)))
              .withMessageContainingAll("disagree", "with root 0", "with root 3");
        });
  }

  @Test
  void ranksThatOnlySentInTheirLastCallFailAtClose() {
    CyclicBarrier sent = new CyclicBarrier(2);
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          onlySend(comm);
          sent.await();
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(comm::close)
              .withMessageContainingAll(
                  "rank 0: Reduce(sum) of 4 int32 with root 1",
                  "rank 1: Reduce(sum) of 4 int32 with root 0");
          assertThatIllegalStateException().isThrownBy(comm::barrier);
        });
  }

  @Test
  void aRootThatClosesWaitsToHearOfALateRanksMismatch() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          Thread.sleep(100 * comm.rank());
          assertThatExceptionOfType(JcclException.class)
              .isThrownBy(
                  () -> {
                    comm.broadcast(ints(1 + comm.rank()), 0);
                    comm.close();
                  })
              .withMessageContainingAll("of 1 int32", "of 2 int32");
        });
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

  @Test
  void closingThrowsWhatAHandleThatNobodyAwaitedWouldHave() {
    Ranks.run(
        2,
        Map.of(),
        comm -> {
          var handle = comm.async(() -> comm.allReduce(new int[1 + comm.rank()], SUM));
          Ranks.eventually(handle::isDone);
          assertThatThrownBy(comm::close).hasMessageContaining("the ranks disagree");
        });
  }
}

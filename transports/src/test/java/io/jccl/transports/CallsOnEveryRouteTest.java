package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.Handle;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.MemoryKind;
import io.jccl.testing.Ranks;
import io.jccl.testing.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the engine needs of a link, on each of the transports that threads of one JVM can take. */
class CallsOnEveryRouteTest {
  /** More than any link buffers, so that a send is still reading when a later call writes. */
  private static final int LARGE = 3_000_000;

  @Tag("MCCL_P2P_DISABLE")
  @Tag("MCCL_SHM_DISABLE")
  @ParameterizedTest
  @EnumSource
  void everyOperatorAndTypeAgreesWithTheReference(Route route) {
    Ranks.run(
        4,
        route.options(),
        comm -> {
          for (ElementType type : ElementType.values()) {
            Checks checks = new Checks(comm, type);
            for (int count : new int[] {0, 1, 67, 1031}) {
              int turn = count + type.ordinal();
              ReduceOp op = ReduceOp.values()[turn % ReduceOp.values().length];
              checks.reductions(count, op, turn % 4, turn % 2 == 0);
              checks.copies(count, turn % 4, turn % 2 != 0);
            }
          }
          assertThat(comm.describe()).contains("over " + route.transport + " with");
        });
  }

  @ParameterizedTest
  @EnumSource
  void messagesOfSeveralPassesAreRight(Route route) {
    Ranks.run(
        3,
        route.options(),
        comm -> {
          Checks checks = new Checks(comm, ElementType.FLOAT64);
          checks.allReduce(1_300_003, ReduceOp.SUM, comm.rank() != 1);
          checks.reductions(450_001, ReduceOp.AVG, 1, comm.rank() == 1);
          checks.copies(450_001, 2, comm.rank() == 0);
        });
  }

  @ParameterizedTest
  @EnumSource
  void aBufferSizeThatIsNoPowerOfTwoWorks(Route route) {
    Ranks.run(
        3, route.options("MCCL_BUFFSIZE", "1025"), comm -> Checks.assorted(comm, 33, 1023, 20_011));
  }

  @Tag("JCCL_HOST_ID")
  @Test
  void eachPairTakesTheBestTransportThatReachesIt() {
    Ranks.run(
        3,
        rank -> Map.of("JCCL_HOST_ID", rank == 2 ? "far" : "near"),
        comm -> {
          new Checks(comm, ElementType.INT32).copies(10, 0, false);
          new Checks(comm, ElementType.INT32).reductions(10, ReduceOp.SUM, 0, false);
          if (comm.rank() == 2) {
            assertThat(comm.describe()).contains("over Socket with");
          } else {
            assertThat(comm.describe()).contains("P2P");
          }
        });
  }

  /** Takes 5 GiB, so it runs only with {@code -Djccl.test.huge=true}. */
  @ParameterizedTest
  @EnumSource
  @EnabledIfSystemProperty(named = "jccl.test.huge", matches = "true")
  void aBufferOfMoreThanTwoGibibytesAndAsManyElementsIsRight(Route route) {
    long count = (1L << 31) + 300_000_007;
    int window = 1 << 24;
    Reference reference = new Reference(ElementType.UINT8, 2);
    Ranks.run(
        2,
        route.options("HCCL_EXEC_TIMEOUT", "170"),
        comm -> {
          try (Buffer data = Buffer.allocate(ElementType.UINT8, count)) {
            for (long at = 0; at < count; at += window) {
              long first = at;
              Buffer part = data.slice(at, Math.min(window, count - at));
              reference.fill(part, index -> reference.input(comm.rank(), first + index));
            }
            comm.allReduce(data, ReduceOp.SUM);
            for (long at = 0; at < count; at += window) {
              reference.assertReduced(
                  data.slice(at, Math.min(window, count - at)), ReduceOp.SUM, at);
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void aGroupedExchangeFarLargerThanTheLinksArrivesInOrder(Route route) {
    int[] counts = {400_001, 0, 1, 5_003};
    Reference reference = new Reference(ElementType.FLOAT64, 3);
    Ranks.run(
        3,
        route.options("MCCL_BUFFSIZE", "64K"),
        comm -> {
          Buffer mine = MemoryKind.any(comm.rank(), ElementType.FLOAT64, 500_000);
          reference.fillInput(mine, comm.rank());
          List<Runnable> checks = new ArrayList<>();
          comm.group(
              () -> {
                for (int peer = 0; peer < 3; peer++) {
                  for (int i = 0; i < counts.length; i++) {
                    comm.send(mine.slice(10L * peer + i, counts[i]), peer);
                  }
                }
                for (int peer = 0; peer < 3; peer++) {
                  for (int i = 0; i < counts.length; i++) {
                    Buffer theirs = MemoryKind.any(peer + i, ElementType.FLOAT64, counts[i]);
                    int from = peer;
                    long first = 10L * comm.rank() + i;
                    comm.receive(theirs, from);
                    checks.add(() -> reference.assertCopied(theirs, from, first));
                  }
                }
              });
          checks.forEach(Runnable::run);
        });
  }

  @ParameterizedTest
  @EnumSource
  void callsProgressWhileTheCallerStaysAway(Route route) {
    CyclicBarrier finished = new CyclicBarrier(2);
    Ranks.run(
        2,
        route.options(),
        comm -> {
          long[] data = new long[2_000_000];
          Arrays.fill(data, comm.rank() + 1);
          if (comm.rank() == 0) {
            Handle handle = comm.async(() -> comm.allReduce(data, ReduceOp.SUM));
            finished.await();
            handle.await();
            assertThat(handle.isDone()).isTrue();
          } else {
            comm.allReduce(data, ReduceOp.SUM);
            finished.await();
          }
          assertThat(Arrays.stream(data).filter(sum -> sum != 3)).isEmpty();
        });
  }

  @ParameterizedTest
  @EnumSource
  void aSendAndThenAReceiveSwapAnArrayThatIsWrappedTwice(Route route) {
    Ranks.run(
        2,
        route.options(),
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

  private static int[] filled(int value) {
    int[] values = new int[LARGE];
    Arrays.fill(values, value);
    return values;
  }

  private static void assertAll(int[] values, int expected) {
    assertThat(Arrays.stream(values).filter(value -> value != expected).count()).isZero();
  }
}

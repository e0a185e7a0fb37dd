package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class OperatorsTest {
  static Stream<Arguments> everyRouteAndSize() {
    return Arrays.stream(Route.values())
        .flatMap(route -> IntStream.rangeClosed(1, 5).mapToObj(size -> Arguments.of(route, size)));
  }

  @Tag("MCCL_P2P_DISABLE")
  @Tag("MCCL_SHM_DISABLE")
  @ParameterizedTest
  @MethodSource("everyRouteAndSize")
  void everyOperatorTypeAndReductionAgreesWithTheReference(Route route, int size) {
    Ranks.run(
        size,
        route.options(),
        comm -> {
          for (ElementType type : ElementType.values()) {
            Checks checks = new Checks(comm, type);
            for (int count : new int[] {0, 1, 3, 67, 1031}) {
              for (boolean inPlace : new boolean[] {false, true}) {
                for (ReduceOp op : ReduceOp.values()) {
                  checks.reductions(count, op, (count + op.ordinal()) % size, inPlace);
                }
                checks.copies(count, (count + type.ordinal()) % size, inPlace);
              }
            }
          }
          assertThat(comm.describe())
              .contains(size == 1 ? "no link" : "over " + route.transport + " with");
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

  @ParameterizedTest
  @EnumSource
  void allRanksGetTheSameBitsFromSumsThatRound(Route route) {
    for (int count : new int[] {100, 300_000}) {
      float[][] results = new float[5][count];
      Ranks.run(
          5,
          route.options(),
          comm -> {
            Random random = new Random(comm.rank());
            float[] data = results[comm.rank()];
            for (int i = 0; i < count; i++) {
              data[i] = (float) Math.scalb(random.nextGaussian(), random.nextInt(20));
            }
            data[7] = Float.intBitsToFloat(0x7fc0_0001 + comm.rank());
            comm.allReduce(data, ReduceOp.SUM);
          });
      for (float[] result : results) {
        assertThat(rawBits(result)).isEqualTo(rawBits(results[0]));
      }
    }
  }

  private static int[] rawBits(float[] values) {
    return IntStream.range(0, values.length).map(i -> Float.floatToRawIntBits(values[i])).toArray();
  }

  @Test
  void anAverageOfHalvesDoesNotOverflow() {
    Ranks.run(
        4,
        Map.of(),
        comm -> {
          short[] largest = {0x7bff};
          comm.allReduce(Buffer.of(largest, ElementType.FLOAT16), ReduceOp.AVG);
          assertThat(largest[0]).isBetween((short) 0x7bfe, (short) 0x7bff);
        });
  }

  @ParameterizedTest
  @EnumSource
  void noRankPassesABarrierBeforeAllHaveReachedIt(Route route) {
    AtomicInteger arrivals = new AtomicInteger();
    Ranks.run(
        5,
        route.options(),
        comm -> {
          for (int round = 1; round <= 20; round++) {
            Thread.sleep(round % 5 == comm.rank() ? 2 : 0);
            arrivals.incrementAndGet();
            comm.barrier();
            assertThat(arrivals.get()).isGreaterThanOrEqualTo(5 * round);
          }
        });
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
}

package io.jccl.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.testing.Checks;
import io.jccl.testing.Ranks;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OperatorsTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5})
  void everyOperatorTypeAndReductionAgreesWithTheReference(int size) {
    Ranks.run(
        size,
        Map.of(),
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
          assertThat(comm.describe()).contains(size == 1 ? "no link" : "over InMemory with");
        });
  }

  @Test
  void messagesOfSeveralPassesAreRight() {
    Ranks.run(
        3,
        Map.of(),
        comm -> {
          Checks checks = new Checks(comm, ElementType.FLOAT64);
          checks.allReduce(1_300_003, ReduceOp.SUM, comm.rank() != 1);
          checks.reductions(450_001, ReduceOp.AVG, 1, comm.rank() == 1);
          checks.copies(450_001, 2, comm.rank() == 0);
        });
  }

  @Test
  void allRanksGetTheSameBitsFromSumsThatRound() {
    for (int count : new int[] {100, 300_000}) {
      float[][] results = new float[5][count];
      Ranks.run(
          5,
          Map.of(),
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

  @Test
  void noRankPassesABarrierBeforeAllHaveReachedIt() {
    AtomicInteger arrivals = new AtomicInteger();
    Ranks.run(
        5,
        Map.of(),
        comm -> {
          for (int round = 1; round <= 20; round++) {
            Thread.sleep(round % 5 == comm.rank() ? 2 : 0);
            arrivals.incrementAndGet();
            comm.barrier();
            assertThat(arrivals.get()).isGreaterThanOrEqualTo(5 * round);
          }
        });
  }
}

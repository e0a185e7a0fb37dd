package io.jccl.presets;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.presets.UpdateKernels.Coefficient;
import io.jccl.presets.UpdateKernels.Kernel;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class UpdateKernelsTest {
  private static final int FLOAT32 = 7;
  private static final int FLOAT64 = 8;
  private static final int LENGTH = 1000;
  private static final int START = 3;
  private static final int COUNT = LENGTH - 2 * START - 1;
  private static final int BEST = HostKernels.bestInstructionSet();

  /** Arrays of {@link #LENGTH} elements, one after another in one piece of memory. */
  private record TestArrays(int type, ByteBuffer memory) {
    /** One value in eight is random bits, which brings in subnormal, huge and NaN values. */
    static TestArrays random(int type, int arrays, boolean withOddValues) {
      var random = new Random(1);
      ByteBuffer memory = ByteBuffer.allocateDirect(arrays * LENGTH * 8);
      memory.order(ByteOrder.nativeOrder());
      while (memory.hasRemaining()) {
        if (withOddValues && random.nextInt(8) == 0) {
          memory.putLong(random.nextLong());
        } else if (type == FLOAT32) {
          memory.putFloat(random.nextFloat(-1, 3)).putFloat(random.nextFloat(-1, 3));
        } else {
          memory.putDouble(random.nextDouble(-1, 3));
        }
      }
      return new TestArrays(type, memory.clear());
    }

    int offset(int array, int index) {
      return (array * LENGTH + index) * (type == FLOAT32 ? 4 : 8);
    }

    long at(int array, int index) {
      return HostKernels.addressOf(memory) + offset(array, index);
    }

    long[] addresses(int from, int to) {
      return IntStream.range(from, to).mapToLong(array -> at(array, 0)).toArray();
    }

    float floatAt(int array, int index) {
      return memory.getFloat(offset(array, index));
    }

    ByteBuffer range(int array, int from, int to) {
      return memory.slice(offset(array, from), offset(array, to) - offset(array, from));
    }
  }

  /** Arrays 0 to 2 are the gradients, 3 and 4 the weights, and 5 and 6 the state. */
  private static TestArrays updated(int set, int type, Kernel kernel, int copies) {
    TestArrays all = TestArrays.random(type, 7, true);
    double[] coefficients = new Random(2).doubles(Coefficient.values().length, 0.5, 1).toArray();
    UpdateKernels.update(
        set,
        type,
        kernel.ordinal(),
        coefficients,
        all.addresses(0, 3),
        3,
        all.addresses(3, 5),
        copies,
        START,
        COUNT,
        all.at(5, START),
        all.at(6, START));
    return all;
  }

  @ParameterizedTest
  @EnumSource
  void everySetGivesTheSameBitsToEveryCopyAndStaysInBounds(Kernel kernel) {
    for (int type : new int[] {FLOAT32, FLOAT64}) {
      TestArrays before = TestArrays.random(type, 7, true);
      TestArrays after = updated(0, type, kernel, 2);
      assertThat(after.range(3, START, START + COUNT))
          .isEqualTo(after.range(4, START, START + COUNT))
          .isNotEqualTo(before.range(3, START, START + COUNT));
      assertThat(after.range(0, 0, 3 * LENGTH)).isEqualTo(before.range(0, 0, 3 * LENGTH));
      for (int array = 3; array < 7; array++) {
        assertThat(after.range(array, 0, START)).isEqualTo(before.range(array, 0, START));
        assertThat(after.range(array, START + COUNT, LENGTH))
            .isEqualTo(before.range(array, START + COUNT, LENGTH));
      }
      for (int set = 1; set <= BEST; set++) {
        assertThat(updated(set, type, kernel, 2)).isEqualTo(after);
        assertThat(updated(set, type, kernel, 0)).isEqualTo(updated(0, type, kernel, 0));
      }
    }
  }

  @Test
  void withNoCopiesTheUpdateReplacesTheGradientAndTheWeightsStay() {
    TestArrays left = updated(BEST, FLOAT32, Kernel.ADAM, 0);
    TestArrays applied = updated(BEST, FLOAT32, Kernel.ADAM, 1);
    for (int i = START; i < START + COUNT; i++) {
      assertThat((Float) (left.floatAt(3, i) - left.floatAt(0, i)))
          .isEqualTo((Float) applied.floatAt(3, i));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 5, 8, 13, 70})
  void foldsTheUpperRanksIntoTheLowerAndSumsTheSquaresAlikeInEverySet(int ranks) {
    TestArrays inputs = TestArrays.random(FLOAT32, ranks, false);
    float[] expected = new float[COUNT];
    double squares = 0;
    for (int i = 0; i < COUNT; i++) {
      float[] values = new float[ranks];
      for (int rank = 0; rank < ranks; rank++) {
        values[rank] = inputs.floatAt(rank, START + i);
      }
      for (int half = Integer.highestOneBit(ranks - 1); half > 0; half /= 2) {
        for (int rank = 0; rank < half && rank + half < ranks; rank++) {
          values[rank] += values[rank + half];
        }
      }
      expected[i] = values[0];
      squares += (double) values[0] * values[0];
    }
    double inBaseline =
        UpdateKernels.sumOfSquares(0, FLOAT32, inputs.addresses(0, ranks), ranks, START, COUNT, 0);
    assertThat(inBaseline / squares).isBetween(1 - 1e-13, 1 + 1e-13);
    for (int set = 0; set <= BEST; set++) {
      TestArrays all = TestArrays.random(FLOAT32, ranks, false);
      long target = all.at(ranks - 1, 0);
      assertThat(
              UpdateKernels.sumOfSquares(
                  set, FLOAT32, all.addresses(0, ranks), ranks, START, COUNT, target))
          .isEqualTo(inBaseline);
      float[] sum = new float[COUNT];
      all.memory.asFloatBuffer().get((ranks - 1) * LENGTH + START, sum);
      assertThat(sum).isEqualTo(expected);
    }
  }

  @Test
  void theStateOfAWeightWithNoGradientDecaysToZeroAndIsNeverSubnormal() {
    TestArrays all = TestArrays.random(FLOAT32, 4, false);
    all.memory.putFloat(all.offset(2, 0), 1).putFloat(all.offset(3, 0), 1);
    double[] coefficients = new double[Coefficient.values().length];
    coefficients[Coefficient.KEEP_M.ordinal()] = 0.9;
    coefficients[Coefficient.KEEP_V.ordinal()] = 0.9;
    coefficients[Coefficient.EPSILON.ordinal()] = 1;
    for (int step = 0; step < 1000; step++) {
      UpdateKernels.update(
          BEST,
          FLOAT32,
          Kernel.ADAM.ordinal(),
          coefficients,
          all.addresses(0, 1),
          1,
          all.addresses(1, 2),
          1,
          0,
          1,
          all.at(2, 0),
          all.at(3, 0));
      assertThat(new Float[] {all.floatAt(2, 0), all.floatAt(3, 0)})
          .allMatch(state -> state == 0 || state >= Float.MIN_NORMAL);
    }
    assertThat(new float[] {all.floatAt(2, 0), all.floatAt(3, 0)}).containsOnly(0);
  }
}

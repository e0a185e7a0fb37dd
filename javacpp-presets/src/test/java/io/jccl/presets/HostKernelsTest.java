package io.jccl.presets;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class HostKernelsTest {
  private static final int[] WIDTHS = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
  private static final int FLOAT16 = 6;
  private static final int FLOAT32 = 7;
  private static final int FLOAT64 = 8;
  private static final int BFLOAT16 = 9;
  private static final int COUNT = 65_536 + 13;

  static IntStream instructionSets() {
    return IntStream.rangeClosed(0, HostKernels.bestInstructionSet());
  }

  private static ByteBuffer randomBytes(long seed) {
    byte[] bytes = new byte[COUNT * 8 + 1];
    new Random(seed).nextBytes(bytes);
    // Off by one byte, so that no element is aligned.
    ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length).put(bytes);
    return direct.position(1).slice().order(ByteOrder.nativeOrder());
  }

  private static ByteBuffer reduce(int set, int type, int op, ByteBuffer a, ByteBuffer b) {
    ByteBuffer result = randomBytes(0);
    HostKernels.reduce(set, type, op, at(result), at(a), at(b), COUNT);
    return result;
  }

  private static long at(ByteBuffer buffer) {
    return HostKernels.addressOf(buffer);
  }

  @ParameterizedTest
  @MethodSource("instructionSets")
  void everySetGivesTheSameBitsEitherWayRoundAndStaysInBounds(int set) {
    ByteBuffer a = randomBytes(1);
    ByteBuffer b = randomBytes(2);
    for (int type = 0; type < WIDTHS.length; type++) {
      for (int op = 0; op < 4; op++) {
        ByteBuffer result = reduce(set, type, op, a, b);
        assertEquals(reduce(0, type, op, b, a), result, "type " + type + ", op " + op);
        int end = COUNT * WIDTHS[type];
        assertEquals(randomBytes(0).position(end), result.position(end));
      }
      assertEquals(mean(0, type, a, b), mean(set, type, a, b), "mean of type " + type);
    }
  }

  private static ByteBuffer mean(int set, int type, ByteBuffer a, ByteBuffer b) {
    ByteBuffer mean = randomBytes(0);
    if (type == FLOAT32 || type == FLOAT64) {
      HostKernels.foldPartialSums(set, type, at(mean), at(a), at(b), COUNT, 1, 3);
    } else {
      ByteBuffer totals = ByteBuffer.allocateDirect(4 * WIDTHS[type] * COUNT);
      HostKernels.accumulate(set, type, at(totals), at(a), COUNT, true);
      HostKernels.accumulate(set, type, at(totals), at(b), COUNT, false);
      HostKernels.divideTotals(set, type, at(mean), at(totals), COUNT, 2);
      Reference.reachabilityFence(totals);
    }
    return mean;
  }

  @ParameterizedTest
  @MethodSource("instructionSets")
  void sixteenBitFloatsRoundToNearestEvenOverTheirWholeRange(int set) {
    ByteBuffer a = randomBytes(3);
    ByteBuffer b = randomBytes(4);
    for (int i = 0; i < COUNT; i++) {
      a.putShort(2 * i, (short) i);
    }
    for (int type : new int[] {FLOAT16, BFLOAT16}) {
      ShortFloats format = new ShortFloats(type == FLOAT16 ? 10 : 7);
      for (int op = 0; op < 4; op++) {
        ByteBuffer result = reduce(set, type, op, a, b);
        for (int i = 0; i < COUNT; i++) {
          double x = format.decode(a.getShort(2 * i));
          double y = format.decode(b.getShort(2 * i));
          double exact = new double[] {x + y, x * y, Math.max(x, y), Math.min(x, y)}[op];
          assertEquals(format.round(exact), format.decode(result.getShort(2 * i)));
        }
      }
    }
  }

  @ParameterizedTest
  @MethodSource("instructionSets")
  void compressionSendsTheNearestValueWithinTheLimitAndKeepsTheRest(int set) {
    for (int type : new int[] {FLOAT16, BFLOAT16}) {
      ShortFloats format = new ShortFloats(type == FLOAT16 ? 10 : 7);
      ByteBuffer wire = randomBytes(0);
      ByteBuffer values = randomBytes(0);
      ByteBuffer residual = randomBytes(0);
      Random random = new Random(type);
      float[] owed = new float[COUNT];
      for (int i = 0; i < COUNT; i++) {
        values.putFloat(4 * i, Math.scalb((float) random.nextGaussian(), i % 50 - 30));
        residual.putFloat(4 * i, values.getFloat(4 * i) / 1000);
        owed[i] = values.getFloat(4 * i) + residual.getFloat(4 * i);
      }

      HostKernels.compress(set, type, at(wire), at(values), at(residual), COUNT, 0.25f, 8192);
      HostKernels.expand(set, type, at(wire), at(values), at(residual), COUNT, 0.25f);

      for (int i = 0; i < COUNT; i++) {
        float sent = (float) (4 * format.round(Math.max(-8192, Math.min(8192, owed[i] / 4))));
        assertEquals(sent, values.getFloat(4 * i));
        assertEquals(owed[i] - sent, residual.getFloat(4 * i));
      }
    }
  }

  @Test
  void aCopyPastTheCacheMovesExactlyItsBytes() {
    ByteBuffer source = randomBytes(5);
    for (int bytes : new int[] {0, 63, 64, 1000}) {
      ByteBuffer target = ByteBuffer.allocateDirect(2048).alignedSlice(64).limit(1024);
      HostKernels.copyPastCache(at(target), at(source), bytes);
      assertEquals(ByteBuffer.allocate(1024).put(0, source, 0, bytes), target);
    }
  }

  /** A 16-bit format, as the sorted list of its values. */
  private static final class ShortFloats {
    private final double[] magnitudes;

    ShortFloats(int fractionBits) {
      int exponents = 1 << 15 - fractionBits;
      int one = 1 << fractionBits;
      magnitudes = new double[(exponents - 1) * one + 1];
      Arrays.setAll(
          magnitudes,
          bits ->
              Math.scalb(
                  (double) (bits < one ? bits : one + bits % one),
                  Math.max(bits / one, 1) - (exponents / 2 - 1) - fractionBits));
    }

    double decode(short bits) {
      int index = bits & 0x7fff;
      return index >= magnitudes.length ? Double.NaN : Math.copySign(valueAt(index), bits);
    }

    double round(double exact) {
      int found = Arrays.binarySearch(magnitudes, Math.abs(exact));
      int index = found >= 0 ? found : Math.min(-found - 1, magnitudes.length - 1);
      if (found < 0) {
        double middle = (magnitudes[index - 1] + magnitudes[index]) / 2;
        index -= Math.abs(exact) < middle || (Math.abs(exact) == middle && index % 2 == 1) ? 1 : 0;
      }
      return Double.isNaN(exact) ? exact : Math.copySign(valueAt(index), exact);
    }

    private double valueAt(int index) {
      return index == magnitudes.length - 1 ? Double.POSITIVE_INFINITY : magnitudes[index];
    }
  }
}

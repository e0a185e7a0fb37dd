package io.jccl.testing;

import static org.junit.jupiter.api.Assertions.fail;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.LongUnaryOperator;

/**
 * Test data and its reductions in plain Java. An element is a long that holds its bits. Integers
 * take their whole range. Floats are small, with some NaNs and infinities, so that sums and
 * products are exact whatever their order.
 */
public record Reference(ElementType type, int ranks) {
  private static final double[] FLOATS = {-3, -2, -1.5, -1, -0.5, -0.0, 0, 0.25, 0.5, 1, 2, 3};
  private static final double[] SPECIALS = {
    Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
  };

  public long input(int rank, long index) {
    long mixed = (index * 64 + rank + 1) * 0x9E3779B97F4A7C15L;
    mixed = (mixed ^ mixed >>> 29) * 0xBF58476D1CE4E5B9L;
    mixed ^= mixed >>> 32;
    if (!type.isFloatingPoint()) {
      return narrow(mixed);
    }
    double[] pool = (mixed & 15) == 0 ? SPECIALS : FLOATS;
    return encode(pool[(int) ((mixed >>> 8) % pool.length)]);
  }

  private long narrow(long value) {
    return switch (type) {
      case INT8 -> (byte) value;
      case UINT8 -> value & 0xff;
      case INT32 -> (int) value;
      case UINT32, FLOAT32 -> value & 0xffff_ffffL;
      case FLOAT16, BFLOAT16 -> value & 0xffff;
      default -> value;
    };
  }

  private long encode(double value) {
    int bits = Float.floatToIntBits((float) value);
    int magnitude = bits & 0x7fff_ffff;
    int half = magnitude == 0 ? 0 : Math.min((magnitude >> 13) - (112 << 10), 0x7c00);
    return switch (type) {
      case FLOAT16 -> Double.isNaN(value) ? 0x7e00 : half | (bits >>> 16 & 0x8000);
      case BFLOAT16 -> bits >>> 16;
      case FLOAT32 -> narrow(bits);
      default -> Double.doubleToLongBits(value);
    };
  }

  public double decode(long bits) {
    return switch (type) {
      case FLOAT16 -> {
        int exponent = (int) (bits >> 10 & 31);
        double size =
            Math.scalb((bits & 1023) + (exponent == 0 ? 0.0 : 1024), Math.max(exponent, 1) - 25);
        size = exponent < 31 ? size : (bits & 1023) == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
        yield (bits & 0x8000) == 0 ? size : -size;
      }
      case BFLOAT16 -> Float.intBitsToFloat((int) bits << 16);
      case FLOAT32 -> Float.intBitsToFloat((int) bits);
      default -> Double.longBitsToDouble(bits);
    };
  }

  private long reduceIntegers(ReduceOp op, long index) {
    long flip = type == ElementType.UINT64 ? Long.MIN_VALUE : 0;
    long result = input(0, index);
    for (int rank = 1; rank < ranks; rank++) {
      long next = input(rank, index);
      result =
          switch (op) {
            case SUM, AVG -> narrow(result + next);
            case PROD -> narrow(result * next);
            case MIN -> Math.min(result ^ flip, next ^ flip) ^ flip;
            case MAX -> Math.max(result ^ flip, next ^ flip) ^ flip;
          };
    }
    return op == ReduceOp.AVG ? integerMean(index) : result;
  }

  private long integerMean(long index) {
    BigInteger sum = BigInteger.ZERO;
    for (int rank = 0; rank < ranks; rank++) {
      long value = input(rank, index);
      sum = sum.add(BigInteger.valueOf(value));
      if (value < 0 && type == ElementType.UINT64) {
        sum = sum.add(BigInteger.ONE.shiftLeft(Long.SIZE));
      }
    }
    return sum.divide(BigInteger.valueOf(ranks)).longValue();
  }

  private double reduceFloats(ReduceOp op, long index) {
    double result = decode(input(0, index));
    for (int rank = 1; rank < ranks; rank++) {
      double next = decode(input(rank, index));
      result =
          switch (op) {
            case SUM, AVG -> result + next;
            case PROD -> result * next;
            case MIN -> Math.min(result, next);
            case MAX -> Math.max(result, next);
          };
    }
    return op == ReduceOp.AVG ? result / ranks : result;
  }

  /** Only an average rounds, since a division by 3 or 5 is not exact. */
  private boolean isReduced(long actual, ReduceOp op, long index) {
    if (!type.isFloatingPoint()) {
      return actual == reduceIntegers(op, index);
    }
    double expected = reduceFloats(op, index);
    double ulp =
        switch (type) {
          case BFLOAT16 -> 0x1p-7;
          case FLOAT16 -> 0x1p-10;
          case FLOAT32 -> 0x1p-23;
          default -> 0x1p-52;
        };
    return Double.compare(decode(actual), expected) == 0
        || (op == ReduceOp.AVG && Math.abs(decode(actual) - expected) <= 3 * ulp);
  }

  public void fill(Buffer buffer, LongUnaryOperator element) {
    ByteBuffer bytes = bytesFor(buffer);
    for (long i = 0; i < buffer.count(); i++) {
      long value = element.applyAsLong(i);
      switch (type.bytes()) {
        case 1 -> bytes.put((byte) value);
        case 2 -> bytes.putShort((short) value);
        case 4 -> bytes.putInt((int) value);
        default -> bytes.putLong(value);
      }
    }
    Buffer.of(bytes.flip(), type).copyTo(buffer);
  }

  public void fillInput(Buffer buffer, int rank) {
    fill(buffer, index -> input(rank, index));
  }

  public long[] read(Buffer buffer) {
    ByteBuffer bytes = bytesFor(buffer);
    buffer.copyTo(Buffer.of(bytes, type));
    long[] elements = new long[(int) buffer.count()];
    for (int i = 0; i < elements.length; i++) {
      elements[i] =
          narrow(
              switch (type.bytes()) {
                case 1 -> bytes.get();
                case 2 -> bytes.getShort();
                case 4 -> bytes.getInt();
                default -> bytes.getLong();
              });
    }
    return elements;
  }

  /** The buffer holds the reduction of all ranks' inputs from {@code firstIndex} on. */
  public void assertReduced(Buffer buffer, ReduceOp op, long firstIndex) {
    long[] actual = read(buffer);
    for (int i = 0; i < actual.length; i++) {
      if (!isReduced(actual[i], op, firstIndex + i)) {
        fail("%s of %s: element %d is %x".formatted(op, buffer, i, actual[i]));
      }
    }
  }

  /** The buffer holds one rank's input from {@code firstIndex} on, bit for bit. */
  public void assertCopied(Buffer buffer, int rank, long firstIndex) {
    long[] actual = read(buffer);
    for (int i = 0; i < actual.length; i++) {
      if (actual[i] != input(rank, firstIndex + i)) {
        fail("%s from rank %d: element %d is %x".formatted(buffer, rank, i, actual[i]));
      }
    }
  }

  private ByteBuffer bytesFor(Buffer buffer) {
    return ByteBuffer.allocate((int) buffer.count() * type.bytes()).order(ByteOrder.nativeOrder());
  }
}

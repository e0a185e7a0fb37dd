package io.jccl.testing;

import static io.jccl.ElementType.BFLOAT16;
import static io.jccl.ElementType.FLOAT16;
import static io.jccl.ElementType.FLOAT32;
import static io.jccl.ElementType.FLOAT64;
import static io.jccl.ReduceOp.AVG;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.SplittableRandom;
import java.util.function.LongUnaryOperator;

/** Checks means at the ends of each type's range, by every operator that reduces. */
public record Means(Communicator comm, ElementType type) {
  private static final int PER_RANK = 9;

  public static void checkAllTypes(Communicator comm) {
    for (ElementType type : ElementType.values()) {
      new Means(comm, type).check();
    }
  }

  public void check() {
    Reference reference = new Reference(type, comm.size());
    int count = PER_RANK * comm.size();
    int root = comm.size() - 1;
    try (Buffer input = allocate(count);
        Buffer output = allocate(count)) {
      LongUnaryOperator own = index -> input(comm.rank(), index);
      reference.fill(input, own);
      comm.reduce(input, output, AVG, root);
      if (comm.rank() == root) {
        assertMeans(reference, output, 0);
      }
      Buffer part = output.slice(0, PER_RANK);
      comm.reduceScatter(input, part, AVG);
      assertMeans(reference, part, (long) PER_RANK * comm.rank());
      comm.allReduce(input, AVG);
      // The other ranks need only agree with one, which spares them the exact arithmetic.
      if (comm.rank() == 0) {
        assertMeans(reference, input, 0);
      }
      comm.broadcast(input, output, 0);
      assertThat(reference.read(input)).isEqualTo(reference.read(output));
    }
  }

  private Buffer allocate(int count) {
    return comm.hasGpu()
        ? comm.gpu().allocate(type, count)
        : MemoryKind.any(comm.rank(), type, count);
  }

  /** The bits of an element. Those with one index have one sign, if they are floats. */
  private long input(int rank, long index) {
    long sign = 1L << (Byte.SIZE * type.bytes() - 1);
    SplittableRandom random = new SplittableRandom(index * 1000 + rank);
    long largest = type.isFloatingPoint() ? sign - 1 - (1L << fractionBits()) : sign - 1;
    long binade = type.isFloatingPoint() ? 1L << fractionBits() : 2;
    return switch ((int) (index % PER_RANK)) {
      case 0 -> largest;
      case 1 -> largest | sign;
      case 2 -> 1;
      case 3 -> 17;
      case 4 -> sign;
      case 5 -> largest - random.nextLong(20 * binade);
      case 6 -> random.nextLong(2 * binade) | sign;
      case 7 -> largest / 2 - random.nextLong(binade);
      default -> random.nextLong(largest) | (type.isFloatingPoint() ? 0 : random.nextLong() & sign);
    };
  }

  private int fractionBits() {
    return type == FLOAT16 ? 10 : type == BFLOAT16 ? 7 : type == FLOAT32 ? 23 : 52;
  }

  private void assertMeans(Reference reference, Buffer buffer, long firstIndex) {
    long[] actual = reference.read(buffer);
    BigDecimal ranks = BigDecimal.valueOf(comm.size());
    for (int i = 0; i < actual.length; i++) {
      BigDecimal sum = BigDecimal.ZERO;
      for (int rank = 0; rank < comm.size(); rank++) {
        sum = sum.add(valueOf(reference, input(rank, firstIndex + i)));
      }
      String element = "element %s of %s".formatted(firstIndex + i, type);
      if (type.isFloatingPoint()) {
        double exact = sum.divide(ranks, MathContext.DECIMAL128).doubleValue();
        assertThat(Math.abs(reference.decode(actual[i]) - exact))
            .as(element + ", off %s by", exact)
            .isLessThanOrEqualTo(allowedError(exact));
      } else {
        assertThat(valueOf(reference, actual[i]).toBigInteger())
            .as(element)
            .isEqualTo(sum.toBigInteger().divide(ranks.toBigInteger()));
      }
    }
  }

  /** A wide float's sum may round at each rank, but is exact while it is subnormal. */
  private double allowedError(double exact) {
    int minExponent = type == FLOAT16 ? -14 : type == FLOAT64 ? -1022 : -126;
    int exponent = Math.max(Math.getExponent(exact), minExponent);
    double ulp = Math.scalb(1.0, exponent - fractionBits());
    if (Math.abs(exact) < 100 * ulp && type.bytes() > 2) {
      return ulp / 2;
    }
    return ulp * (type.bytes() == 2 ? 2 : 2 * comm.size());
  }

  private BigDecimal valueOf(Reference reference, long bits) {
    int unused = Long.SIZE - Byte.SIZE * type.bytes();
    return switch (type) {
      case INT8, INT32, INT64 -> BigDecimal.valueOf(bits << unused >> unused);
      case UINT8, UINT32, UINT64 ->
          new BigDecimal(Long.toUnsignedString(bits << unused >>> unused));
      default -> new BigDecimal(reference.decode(bits), MathContext.DECIMAL128);
    };
  }
}

package io.jccl.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.math.Fraction;

/**
 * Says how one share of an operator's data is divided into blocks; see {@link Partition}.
 *
 * @param bounds exact fractions that rise from 0 to 1; block i lies between bounds i and i + 1
 */
public record BlockBounds(List<Fraction> bounds) {
  public static final BlockBounds WHOLE = new BlockBounds(List.of(Fraction.ZERO, Fraction.ONE));

  public static BlockBounds even(int blocks) {
    List<Fraction> bounds = new ArrayList<>();
    for (int i = 0; i <= blocks; i++) {
      bounds.add(Fraction.getReducedFraction(i, blocks));
    }
    return new BlockBounds(List.copyOf(bounds));
  }

  public int blocks() {
    return bounds.size() - 1;
  }

  /** Divides each of the blocks again, in the proportions of {@code inner}. */
  public BlockBounds subdividedBy(BlockBounds inner) {
    List<Fraction> finer = new ArrayList<>();
    for (int i = 0; i < blocks(); i++) {
      for (Fraction bound : inner.bounds.subList(0, inner.blocks())) {
        finer.add(between(bounds.get(i), bounds.get(i + 1), bound));
      }
    }
    finer.add(Fraction.ONE);
    return new BlockBounds(List.copyOf(finer));
  }

  /**
   * Returns {@code from + (to - from) * part}. It computes in longs, since it runs for each block
   * and {@link Fraction#add} goes through BigInteger.
   */
  private static Fraction between(Fraction from, Fraction to, Fraction part) {
    long start = (long) from.getNumerator() * to.getDenominator();
    long end = (long) to.getNumerator() * from.getDenominator();
    long common = (long) from.getDenominator() * to.getDenominator();
    long denominator = Math.multiplyExact(common, part.getDenominator());
    long numerator = start * part.getDenominator() + (end - start) * part.getNumerator();
    long divisor = greatestCommonDivisor(numerator, denominator);
    return Fraction.getFraction(
        Math.toIntExact(numerator / divisor), Math.toIntExact(denominator / divisor));
  }

  private static long greatestCommonDivisor(long one, long other) {
    return other == 0 ? one : greatestCommonDivisor(other, one % other);
  }

  /** Returns the bounds of some consecutive blocks, scaled so that they make a whole share. */
  public BlockBounds part(int from, int to) {
    Fraction start = bounds.get(from);
    Fraction length = bounds.get(to).subtract(start);
    return new BlockBounds(
        bounds.subList(from, to + 1).stream()
            .map(bound -> bound.subtract(start).divideBy(length))
            .toList());
  }
}

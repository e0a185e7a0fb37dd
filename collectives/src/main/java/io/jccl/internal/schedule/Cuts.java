package io.jccl.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.math.Fraction;

/**
 * How one share is cut into blocks.
 *
 * @param bounds exact fractions that rise from 0 to 1; block i lies between bounds i and i + 1
 */
public record Cuts(List<Fraction> bounds) {
  public static final Cuts WHOLE = new Cuts(List.of(Fraction.ZERO, Fraction.ONE));

  public static Cuts even(int blocks) {
    List<Fraction> bounds = new ArrayList<>();
    for (int i = 0; i <= blocks; i++) {
      bounds.add(Fraction.getReducedFraction(i, blocks));
    }
    return new Cuts(List.copyOf(bounds));
  }

  public int blocks() {
    return bounds.size() - 1;
  }

  /** Cuts each of the blocks again, as {@code inner} cuts a share. */
  public Cuts eachCutBy(Cuts inner) {
    List<Fraction> finer = new ArrayList<>();
    for (int i = 0; i < blocks(); i++) {
      for (Fraction bound : inner.bounds.subList(0, inner.blocks())) {
        finer.add(between(bounds.get(i), bounds.get(i + 1), bound));
      }
    }
    finer.add(Fraction.ONE);
    return new Cuts(List.copyOf(finer));
  }

  /** In longs, since {@link Fraction#add} goes through BigInteger, and this runs for each block. */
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

  /** A run of the blocks, stretched to make a share of its own. */
  public Cuts part(int from, int to) {
    Fraction start = bounds.get(from);
    Fraction length = bounds.get(to).subtract(start);
    return new Cuts(
        bounds.subList(from, to + 1).stream()
            .map(bound -> bound.subtract(start).divideBy(length))
            .toList());
  }
}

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
      Fraction length = bounds.get(i + 1).subtract(bounds.get(i));
      for (Fraction bound : inner.bounds.subList(0, inner.blocks())) {
        finer.add(bounds.get(i).add(length.multiplyBy(bound)));
      }
    }
    finer.add(Fraction.ONE);
    return new Cuts(List.copyOf(finer));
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

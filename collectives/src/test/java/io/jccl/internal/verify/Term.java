package io.jccl.internal.verify;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a piece of memory holds, as an expression over the ranks' inputs. Given the same {@link
 * #input} terms, two expressions of the same form are the same object.
 */
final class Term {
  /** Holds the ranks whose input is in the term. */
  final BitSet ranks = new BitSet();

  /** Holds the ranks whose input is in the term more than once. */
  final BitSet repeated = new BitSet();

  /** How often an input was divided by the rank count: the least and the most over all inputs. */
  final int minScalings;

  final int maxScalings;

  private final Supplier<String> text;
  private final Map<Term, Term> folds = new HashMap<>(2);
  private @Nullable Term scaled;

  private Term(int minScalings, int maxScalings, Supplier<String> text) {
    this.minScalings = minScalings;
    this.maxScalings = maxScalings;
    this.text = text;
  }

  static Term input(int rank) {
    Term term = new Term(0, 0, () -> "x" + rank);
    term.ranks.set(rank);
    return term;
  }

  Term fold(Term right) {
    return folds.computeIfAbsent(right, this::newFold);
  }

  private Term newFold(Term right) {
    Term term =
        new Term(
            Math.min(minScalings, right.minScalings),
            Math.max(maxScalings, right.maxScalings),
            () -> "(" + this + " + " + right + ")");
    term.repeated.or(ranks);
    term.repeated.and(right.ranks);
    term.include(this);
    term.include(right);
    return term;
  }

  Term scaled() {
    if (scaled == null) {
      scaled = new Term(minScalings + 1, maxScalings + 1, () -> this + "/p");
      scaled.include(this);
    }
    return scaled;
  }

  private void include(Term part) {
    ranks.or(part.ranks);
    repeated.or(part.repeated);
  }

  @Override
  public String toString() {
    return text.get();
  }
}

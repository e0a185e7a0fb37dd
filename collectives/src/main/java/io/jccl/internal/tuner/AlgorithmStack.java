package io.jccl.internal.tuner;

import io.jccl.internal.algorithm.Algorithm;
import io.jccl.internal.algorithm.NamedAlgorithm;
import io.jccl.internal.algorithm.Nested;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * An algorithm that covers some neighbouring levels, with the name of what it runs at each.
 *
 * @param names for level0 to level2; empty for a level that it does not cover
 * @param variant the form of the outermost algorithm; empty for the main one
 */
record AlgorithmStack(Algorithm algorithm, List<String> names, String variant) {
  private static final int LEVELS = 3;

  static AlgorithmStack of(NamedAlgorithm entry, NamedAlgorithm.Form form, int level) {
    return new AlgorithmStack(form.algorithm(), Collections.nCopies(LEVELS, ""), form.variant())
        .naming(level, entry);
  }

  AlgorithmStack naming(int level, NamedAlgorithm entry) {
    List<String> named = new ArrayList<>(names);
    named.set(level, entry.toString());
    return new AlgorithmStack(algorithm, List.copyOf(named), variant);
  }

  /** Runs this among each {@code width} neighbouring members, and {@code outer} across them. */
  AlgorithmStack inside(AlgorithmStack outer, int width) {
    List<String> both = new ArrayList<>();
    for (int level = 0; level < LEVELS; level++) {
      both.add(names.get(level) + outer.names.get(level));
    }
    return new AlgorithmStack(
        new Nested(algorithm, width, outer.algorithm), List.copyOf(both), outer.variant);
  }

  /**
   * @param hasLevels whether the layout has several levels, so that a single algorithm is described
   *     as running "over all ranks"
   */
  String describe(boolean hasLevels) {
    List<String> parts = new ArrayList<>();
    for (int level = 0; level < LEVELS; level++) {
      if (!names.get(level).isEmpty()) {
        parts.add("level" + level + " " + names.get(level));
      }
    }
    String form = variant.isEmpty() ? "" : " (" + variant + ")";
    return parts.size() > 1
        ? String.join(", ", parts) + form
        : String.join("", names) + form + (hasLevels ? " over all ranks" : "");
  }
}

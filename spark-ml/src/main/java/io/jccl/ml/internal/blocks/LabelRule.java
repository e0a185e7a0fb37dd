package io.jccl.ml.internal.blocks;

import org.jspecify.annotations.Nullable;

/** What an algorithm takes for a row's label. */
public enum LabelRule {
  /** The label is any finite number. */
  NUMBER,
  /** The label is a class, which counts from 0. */
  CLASS,
  /** The label is 0 or 1. */
  TWO_CLASSES,
  /** The data has no label, and a block holds each row's squared length in its place. */
  SQUARED_NORM,
  /** As {@link #SQUARED_NORM}, but a row of length 0 is refused, as it has no cosine distance. */
  POSITIVE_SQUARED_NORM;

  boolean readsColumn() {
    return this != SQUARED_NORM && this != POSITIVE_SQUARED_NORM;
  }

  /** Returns what a label must be, or null if this label is valid. */
  @Nullable String expectationBrokenBy(double label) {
    return switch (this) {
      case CLASS ->
          label >= 0 && label < Integer.MAX_VALUE && label == Math.rint(label)
              ? null
              : "class numbers from 0, as StringIndexer makes them";
      case TWO_CLASSES -> label == 0 || label == 1 ? null : "the classes 0 and 1";
      default -> Double.isFinite(label) ? null : "finite numbers";
    };
  }
}

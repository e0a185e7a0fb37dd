package io.jccl.training.internal.rows;

/** What a label stands for. */
public enum LabelKind {
  /** The number of a class, which the loss takes one-hot. */
  CLASS,
  /** The number of a class, which the loss takes as it is. */
  SPARSE_CLASS,
  /** A probability for each class. */
  DISTRIBUTION,
  /** For each output, a number from 0 for no to 1 for yes. */
  YES_OR_NO,
  /** What the outputs should be. */
  TARGET,
  /** Something that only the loss can compare with the outputs. */
  OTHER
}

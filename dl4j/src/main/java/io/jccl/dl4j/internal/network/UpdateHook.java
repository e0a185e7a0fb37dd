package io.jccl.dl4j.internal.network;

import org.deeplearning4j.nn.gradient.Gradient;

/** Stands between backpropagation and the updater. */
@FunctionalInterface
public interface UpdateHook {
  /** A gradient summed over some rows, which the updater divides by. */
  record Batch(Gradient gradient, int rows) {}

  /** Returns what the updater is to work on in place of the local batch. */
  Batch beforeUpdate(Batch local);
}

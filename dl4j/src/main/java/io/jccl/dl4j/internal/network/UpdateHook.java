package io.jccl.dl4j.internal.network;

import org.deeplearning4j.nn.gradient.Gradient;

/** Runs between backpropagation and the updater, and may replace the updater's input. */
@FunctionalInterface
public interface UpdateHook {
  UpdateHook NONE = local -> local;

  /** A gradient summed over some rows, which the updater divides by. */
  record SummedGradient(Gradient gradient, int rows) {}

  /** Returns what the updater is to work on in place of the local gradient. */
  SummedGradient beforeUpdate(SummedGradient local);
}

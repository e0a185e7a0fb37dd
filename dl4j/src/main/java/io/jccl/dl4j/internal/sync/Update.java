package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.dl4j.internal.network.StateArray;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Turns the ranks' gradients into new weights, and holds the updater's state. */
sealed interface Update permits WholeUpdate, ShardedUpdate {
  /** Collective: sums over the ranks, in place, as much of the bucket as this rank needs. */
  void reduce(Bucket bucket, Buffer values);

  /**
   * Collective.
   *
   * @param rows those of all ranks
   * @param arrive waits until the sum of the bucket with this index is in the gradient
   */
  void apply(int rows, IntConsumer arrive);

  /** The part of the state that is the same on every rank. */
  @Nullable INDArray replicatedState();

  /** The updater's whole state, as DL4J lays it out. */
  StateArray state();
}

package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.model.Replica;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Turns the ranks' gradients into new weights, and knows where the optimizer's state lies. A bucket
 * is a run of layers whose gradients are reduced in one collective call.
 */
sealed interface WeightUpdate permits ReplicatedUpdate, ShardedUpdate, SharedMemoryUpdate {
  /** Sums over the ranks, in place, as much of the bucket as this rank needs. It is collective. */
  void reduce(Bucket bucket, Buffer values);

  /**
   * Updates the weights. It is collective.
   *
   * @param rows the rows of all ranks in this step
   * @param awaitBucket waits until the sum of the bucket with this index is in the gradient
   */
  void apply(int rows, double loss, IntConsumer awaitBucket);

  /** Returns the optimizer's state if every rank has all of it, and otherwise null. */
  @Nullable Buffer replicatedState();

  /** Returns the optimizer's whole state, in the layout that it would have in one process. */
  DistributedArray state(ElementType type);

  /**
   * Prepares the sparse tables for a sharded update, before any other bucket. Every rank has all of
   * a table, so only the squares of rank 0 may count in the norms that the ranks then sum.
   */
  static void prepareTables(
      Replica.ShardOptimizer optimizer, List<Bucket> buckets, int rows, int rank) {
    for (int i = 0; i < buckets.size(); i++) {
      if (buckets.get(i).isSparse()) {
        optimizer.prepare(i, rows);
      }
    }
    if (rank > 0) {
      Arrays.fill(optimizer.squaredNorms(), 0);
    }
  }

  /** Returns the bytes of off-heap memory that the update holds beside the optimizer's state. */
  default long scratchBytes() {
    return 0;
  }
}

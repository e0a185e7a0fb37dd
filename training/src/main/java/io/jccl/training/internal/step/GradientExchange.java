package io.jccl.training.internal.step;

import io.jccl.ElementType;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.FlatArrays;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.TrainableModel;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The choices of how the ranks' gradients become new weights.
 *
 * @param overlap whether gradients are reduced during backpropagation; null to do so if the ranks
 *     are on several hosts
 * @param sharded whether each rank updates only a part of the weights
 * @param sharedMemory whether the arrays that are sent lie in the communicator's memory, where the
 *     ranks of a host read them in place
 * @param strictSums whether the communicator sums under {@code HCCL_DETERMINISTIC=strict}
 * @param bucketBytes the size up to which layers are joined into one bucket, whose gradients are
 *     reduced in one collective call
 * @param sparseTables the tables of which only the used rows travel. Every rank updates these
 *     itself, and they are never compressed
 */
public record GradientExchange(
    @Nullable Boolean overlap,
    boolean sharded,
    @Nullable ElementType compression,
    boolean sharedMemory,
    boolean strictSums,
    long bucketBytes,
    List<EmbeddingTable> sparseTables)
    implements Serializable {
  private static final long BUCKET_BYTES = 1 << 20;

  /** With fewer weights, a second collective call costs more than a smaller update saves. */
  private static final long MIN_SHARDED_WEIGHTS = 50_000;

  /** A smaller table costs less as a part of a bucket than in collective calls of its own. */
  private static final long MIN_SPARSE_WEIGHTS = 50_000;

  /**
   * Chooses what the user has left null. Listeners may read the gradient and the optimizer's state,
   * or keep the model after the communicator has closed. So a model with listeners gets no shared
   * memory, and by default neither overlap nor sharding.
   *
   * @throws IllegalArgumentException if the model cannot be trained as asked
   */
  public static GradientExchange choose(
      TrainableModel model,
      @Nullable Boolean overlap,
      @Nullable Boolean sharded,
      @Nullable ElementType compression,
      @Nullable Boolean sparse) {
    Replica.Factory replica = model.replicaFactory();
    if (compression != null && replica.type() != ElementType.FLOAT32) {
      throw new IllegalArgumentException(
          "compression takes a network of float32, but this one's data type is " + replica.type());
    }
    Optional<String> obstacle = model.obstacleToSharding();
    if (Boolean.TRUE.equals(sharded) && obstacle.isPresent()) {
      throw new IllegalArgumentException(obstacle.get());
    }
    if (Boolean.TRUE.equals(sparse) && !FlatArrays.supports(replica.type())) {
      throw new IllegalArgumentException(
          "sparseEmbeddings takes a network of float32 or float64, but this one's data type is "
              + replica.type());
    }
    List<EmbeddingTable> tables =
        model.embeddings().stream()
            .filter(table -> sparse == null ? table.length() >= MIN_SPARSE_WEIGHTS : sparse)
            .filter(table -> FlatArrays.supports(replica.type()))
            .toList();
    long denseWeights =
        replica.weightCount() - tables.stream().mapToLong(EmbeddingTable::length).sum();
    boolean hasListeners = model.hasListeners();
    // Weights are never compressed, so sharding would give back half of what compression saves.
    boolean shardingWins =
        !hasListeners
            && obstacle.isEmpty()
            && compression == null
            && denseWeights >= MIN_SHARDED_WEIGHTS;
    return new GradientExchange(
        (overlap == null && hasListeners) ? Boolean.FALSE : overlap,
        sharded == null ? shardingWins : sharded,
        compression,
        !hasListeners,
        /* strictSums= */ false,
        BUCKET_BYTES,
        tables);
  }

  /**
   * Returns these choices with those that only the ranks can make, from their number of hosts and
   * their settings. Within a host the cores move the data, so overlap gains nothing there.
   */
  public GradientExchange onHosts(long hosts, boolean strict) {
    return new GradientExchange(
        overlap == null ? hosts > 1 : overlap,
        sharded,
        compression,
        sharedMemory,
        strict,
        bucketBytes,
        sparseTables);
  }

  /**
   * Returns whether the update is to read and write its peers' arrays in place, given the number of
   * groups of ranks that share memory. Between groups, such an update takes one message for each
   * pair of ranks. A strict sum does that anyway, but any other sum can go by levels and send less.
   * Within a single group it sends nothing, so it is not used if the user has asked for overlap.
   */
  boolean updatesInPlace(int groups) {
    return groups == 1 ? !overlaps() : strictSums;
  }

  boolean overlaps() {
    return Boolean.TRUE.equals(overlap);
  }
}

package io.jccl.dl4j.internal.sync;

import io.jccl.ElementType;
import io.jccl.dl4j.internal.network.Network;
import java.io.Serializable;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * How the ranks' gradients become new weights.
 *
 * @param overlap null for: if the ranks are on several hosts
 * @param sharedMemory whether the arrays that travel lie in the communicator's memory
 * @param bucketBytes layers travel together until they have so many
 */
public record Exchange(
    @Nullable Boolean overlap,
    boolean sharded,
    @Nullable ElementType compression,
    boolean sharedMemory,
    long bucketBytes)
    implements Serializable {
  private static final long BUCKET_BYTES = 1 << 20;

  /** Below this, a second collective costs more than a smaller update saves. */
  private static final long LEAST_SHARDED_WEIGHTS = 50_000;

  /**
   * Fills in what the user left open. Listeners may read the gradient and the updater, or keep the
   * network past the communicator's end; so with any, all is left as DL4J has it.
   *
   * @throws IllegalArgumentException if the network cannot be trained as asked
   */
  public static Exchange choose(
      Network network,
      @Nullable Boolean overlap,
      @Nullable Boolean sharded,
      @Nullable ElementType compression) {
    DataType type = network.model().params().dataType();
    if (compression != null && type != DataType.FLOAT) {
      throw new IllegalArgumentException(
          "compression takes a network of FLOAT, but this one's data type is " + type);
    }
    Optional<String> obstacle = ShardedUpdate.obstacleIn(network);
    if (Boolean.TRUE.equals(sharded) && obstacle.isPresent()) {
      throw new IllegalArgumentException(
          "shardUpdater takes ND4J's own updaters and regularisation, but the network has "
              + obstacle.get());
    }
    boolean watched = !network.listeners().isEmpty();
    // Weights are never compressed, so sharding would give back half of what compression saves.
    boolean shardingWins =
        !watched
            && obstacle.isEmpty()
            && compression == null
            && network.model().numParams() >= LEAST_SHARDED_WEIGHTS;
    return new Exchange(
        (overlap == null && watched) ? Boolean.FALSE : overlap,
        sharded == null ? shardingWins : sharded,
        compression,
        !watched,
        BUCKET_BYTES);
  }

  /** Within a host the cores themselves move the data, so there is nothing to overlap. */
  public Exchange onHosts(long hosts) {
    return new Exchange(
        overlap == null ? hosts > 1 : overlap, sharded, compression, sharedMemory, bucketBytes);
  }

  boolean overlaps() {
    return Boolean.TRUE.equals(overlap);
  }
}

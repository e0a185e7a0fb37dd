package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.peers.PeerArrays;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.state.StateArray;
import io.jccl.training.internal.step.FusedOptimizer.Operands;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * A sharded update for ranks that all share memory, which sends no gradient and no weight. Each
 * rank reads its parts of the peers' gradients where they lie, and writes its new weights into
 * every replica. The result has the bits of a {@link ShardedUpdate} under {@code
 * HCCL_DETERMINISTIC=strict}.
 */
final class SharedMemoryUpdate implements WeightUpdate {
  private final List<Bucket> buckets;
  private final Communicator communicator;
  private final StepCalls calls;
  private final Replica.ShardOptimizer optimizer;

  /** Every rank's gradient and weights, mapped into this process. */
  record Replicas(PeerArrays gradients, PeerArrays weights) implements AutoCloseable {
    /** Every rank must call this. Either all get a result, or none does. */
    static Optional<Replicas> map(Replica replica, Communicator communicator) {
      Optional<PeerArrays> gradients = PeerArrays.map(communicator, replica.gradient());
      Optional<PeerArrays> weights = Optional.empty();
      try {
        weights = gradients.flatMap(unused -> PeerArrays.map(communicator, replica.weights()));
        return weights.map(mapped -> new Replicas(gradients.orElseThrow(), mapped));
      } finally {
        if (weights.isEmpty()) {
          gradients.ifPresent(PeerArrays::close);
        }
      }
    }

    Operands operandsOf(Replica replica, int rank) {
      long[] ownFirst = weights.addresses();
      ArrayUtils.shift(ownFirst, -rank);
      return new Operands(
          replica.weights().type(),
          gradients.addresses(),
          replica.gradient().address(),
          ownFirst,
          ownFirst.length);
    }

    @Override
    public void close() {
      gradients.close();
      weights.close();
    }
  }

  /** The optimizer must work on the {@link Replicas#operandsOf operands} of all ranks. */
  SharedMemoryUpdate(
      Replica.ShardOptimizer optimizer,
      List<Bucket> buckets,
      Communicator communicator,
      StepCalls calls) {
    this.optimizer = optimizer;
    this.buckets = buckets;
    this.communicator = communicator;
    this.calls = calls;
  }

  /** Does nothing, since {@link #apply} sums the gradients as it reads them. */
  @Override
  public void reduce(Bucket bucket, Buffer values) {}

  @Override
  public void apply(int rows, double loss, IntConsumer awaitBucket) {
    // No rank may write into a peer's weights before that peer has computed the step's loss from
    // them.
    calls.await(calls.start(communicator::barrier));
    IntStream.range(0, buckets.size()).forEach(group -> optimizer.prepare(group, rows));
    double[] norms = optimizer.squaredNorms();
    if (norms.length > 0) {
      calls.await(calls.start(() -> communicator.allReduce(norms, ReduceOp.SUM)));
    }
    IntStream.range(0, buckets.size()).forEach(optimizer::update);
    // Past this call all weights have arrived, and no peer reads this rank's gradient. It throws if
    // a peer has died or frozen before it finished its part.
    calls.await(calls.start(communicator::barrier));
    optimizer.endStep(loss);
  }

  @Override
  public @Nullable Buffer replicatedState() {
    return null;
  }

  @Override
  public StateArray state(ElementType type) {
    return DistributedArray.sharded(optimizer.state(), type, buckets, communicator);
  }
}

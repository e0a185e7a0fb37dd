package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.peers.PeerArrays;
import io.jccl.training.internal.model.Replica;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A sharded update that sends no gradient and no weight between ranks that share memory. Each rank
 * reads its parts of those peers' gradients where they lie, and writes its new weights into their
 * replicas. {@link RemoteRanks} exchanges the rest. The result has the bits of a {@link
 * ShardedUpdate} under {@code HCCL_DETERMINISTIC=strict}.
 */
final class SharedMemoryUpdate implements WeightUpdate {
  private final List<Bucket> buckets;
  private final Communicator communicator;
  private final RemoteRanks remote;
  private final StepCalls calls;
  private final Replica.ShardOptimizer optimizer;

  /** The gradients and weights of the ranks that share memory, mapped into this process. */
  record PeerReplicas(PeerArrays gradients, PeerArrays weights) implements AutoCloseable {
    /** Every rank must call this. Either all get a result, or none does. */
    static Optional<PeerReplicas> map(Replica replica, Communicator communicator) {
      Optional<PeerArrays> gradients = PeerArrays.map(communicator, replica.gradient());
      Optional<PeerArrays> weights = Optional.empty();
      try {
        weights = gradients.flatMap(unused -> PeerArrays.map(communicator, replica.weights()));
        return weights.map(mapped -> new PeerReplicas(gradients.orElseThrow(), mapped));
      } finally {
        if (weights.isEmpty()) {
          gradients.ifPresent(PeerArrays::close);
        }
      }
    }

    /**
     * Returns whether the same ranks share the gradients as share the weights. That fails if some
     * rank had room to share only one of its two arrays.
     */
    boolean haveSameGroups() {
      return gradients.groups().equals(weights.groups());
    }

    @Override
    public void close() {
      gradients.close();
      weights.close();
    }
  }

  /** The optimizer must work on the {@link RemoteRanks#operands}. */
  SharedMemoryUpdate(
      Replica.ShardOptimizer optimizer,
      List<Bucket> buckets,
      RemoteRanks remote,
      Communicator communicator,
      StepCalls calls) {
    this.optimizer = optimizer;
    this.buckets = buckets;
    this.remote = remote;
    this.communicator = communicator;
    this.calls = calls;
  }

  /** Only moves the parts of remote ranks, since {@link #apply} sums as it reads. */
  @Override
  public void reduce(Bucket bucket, Buffer values) {
    remote.exchangeGradients(bucket, values);
  }

  @Override
  public void apply(int rows, double loss, IntConsumer awaitBucket) {
    // No rank may write into a peer's weights before that peer has computed the step's loss from
    // them.
    calls.await(calls.start(communicator::barrier));
    WeightUpdate.prepareTables(optimizer, buckets, rows, communicator.rank());
    IntStream.range(0, buckets.size())
        .filter(group -> !buckets.get(group).isSparse())
        .forEach(group -> optimizer.prepare(group, rows));
    double[] norms = optimizer.squaredNorms();
    if (norms.length > 0) {
      calls.await(calls.start(() -> communicator.allReduce(norms, ReduceOp.SUM)));
    }
    long[] exchanges = new long[buckets.size()];
    for (int i = 0; i < buckets.size(); i++) {
      optimizer.update(i);
      Bucket bucket = buckets.get(i);
      exchanges[i] = calls.start(() -> remote.exchangeWeights(bucket));
    }
    for (int i = 0; i < buckets.size(); i++) {
      calls.await(exchanges[i]);
      remote.copyReceivedWeightsToPeers(buckets.get(i));
    }
    // Past this call all weights have arrived, and no peer reads this rank's gradient. It throws if
    // a peer has died or frozen before it finished its part.
    calls.await(calls.start(communicator::barrier));
    optimizer.endStep(loss);
  }

  @Override
  public long scratchBytes() {
    return remote.scratchBytes();
  }

  @Override
  public @Nullable Buffer replicatedState() {
    return null;
  }

  @Override
  public DistributedArray state(ElementType type) {
    return DistributedArray.sharded(optimizer.state(), type, buckets, communicator);
  }
}

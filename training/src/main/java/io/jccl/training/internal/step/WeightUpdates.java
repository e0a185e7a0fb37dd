package io.jccl.training.internal.step;

import io.jccl.Communicator;
import io.jccl.training.internal.model.ParameterRange;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.step.FusedOptimizer.Operands;
import io.jccl.training.internal.step.SharedMemoryUpdate.PeerReplicas;
import java.util.List;
import java.util.function.Consumer;

/**
 * Makes a rank's {@link WeightUpdate}, with the fused optimizer if the replica has rules.
 *
 * @param onClose takes what is to run once the update is no longer used
 */
record WeightUpdates(
    Replica replica,
    List<Bucket> buckets,
    List<SparseGradient> tables,
    int threads,
    Communicator communicator,
    StepCalls calls,
    Consumer<Runnable> onClose) {

  WeightUpdate replicated() {
    Replica.Optimizer optimizer =
        isFused(false)
            ? owned(RuleOptimizer.whole(replica, tables, threads))
            : replica.newOptimizer();
    return new ReplicatedUpdate(optimizer, buckets.size(), communicator);
  }

  WeightUpdate sharded() {
    Replica.ShardOptimizer optimizer =
        hasRules()
            ? fusedShard(Operands.local(replica.weights(), replica.gradient(), 1))
            : replica.newShardOptimizer(ownRanges());
    return new ShardedUpdate(optimizer, replica.weights(), buckets, communicator, calls);
  }

  /** Returns a sharded update that works on its peers' arrays, if it can. It is collective. */
  WeightUpdate shardedInSharedMemory(GradientExchange exchange) {
    PeerReplicas all = hasRules() ? PeerReplicas.map(replica, communicator).orElse(null) : null;
    if (all == null) {
      return sharded();
    }
    onClose.accept(all::close);
    if (!all.haveSameGroups() || !exchange.updatesInPlace(all.weights().groups().size())) {
      return sharded();
    }
    var remote = new RemoteRanks(all, replica.weights().type(), buckets, communicator);
    onClose.accept(remote::close);
    return new SharedMemoryUpdate(
        fusedShard(remote.operands()), buckets, remote, communicator, calls);
  }

  /** Returns whether an update takes the fused optimizer, and not the framework's own. */
  boolean isFused(boolean sharded) {
    return hasRules() && (sharded || !replica.exposesOptimizer());
  }

  private boolean hasRules() {
    return !replica.updateRules().isEmpty();
  }

  private RuleOptimizer fusedShard(Operands operands) {
    return owned(RuleOptimizer.sharded(replica, ownRanges(), operands, tables, threads));
  }

  private RuleOptimizer owned(RuleOptimizer optimizer) {
    onClose.accept(optimizer::close);
    return optimizer;
  }

  private List<List<ParameterRange>> ownRanges() {
    return buckets.stream().map(bucket -> bucket.rangesOf(communicator.rank())).toList();
  }
}

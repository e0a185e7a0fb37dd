package io.jccl.dl4j.internal.sync;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Parameter;
import io.jccl.dl4j.internal.network.Replica;
import io.jccl.dl4j.internal.network.StateArray;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.GradientUpdater;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.learning.regularization.Regularization.ApplyStep;

/**
 * Each rank gets the sum of one part of every bucket, updates that part, and hands out its new
 * weights. The arithmetic is ND4J's, in the order of DL4J's updater.
 */
final class ShardedUpdate implements Update {
  private static final String ND4J_OWN = "org.nd4j.linalg.learning.";

  private record Work(
      Parameter parameter, INDArray weights, INDArray gradient, GradientUpdater<?> updater) {}

  private final Network network;
  private final Communicator communicator;
  private final Calls calls;
  private final List<Bucket> buckets;
  private final Buffer weights;
  private final ShardedState state;
  private final Clipping clipping;
  private final LayerWorkspaceMgr memory = Network.updaterMemory();
  private final List<List<Work>> workByBucket = new ArrayList<>();

  ShardedUpdate(
      Replica replica,
      Buffer weights,
      List<Bucket> buckets,
      Communicator communicator,
      Calls calls) {
    this.network = replica.network();
    this.communicator = communicator;
    this.calls = calls;
    this.buckets = buckets;
    this.weights = weights;
    state = new ShardedState(buckets, replica.gradient().dataType(), communicator);
    clipping = new Clipping(Parameter.allOf(network));
    for (Bucket bucket : buckets) {
      List<Work> work = new ArrayList<>();
      for (Piece piece : Piece.of(bucket, communicator.rank())) {
        work.add(
            new Work(
                piece.parameter(),
                HostArrays.slice(network.model().params(), piece.start(), piece.end()),
                HostArrays.slice(replica.gradient(), piece.start(), piece.end()),
                piece.parameter().updater().instantiate(state.next(piece), true)));
      }
      workByBucket.add(work);
    }
  }

  /** The class, if any, that may need a whole parameter at once. ND4J's own work value by value. */
  static Optional<String> obstacleIn(Network network) {
    return Parameter.allOf(network).stream()
        .flatMap(each -> Stream.concat(Stream.of(each.updater()), each.regularisation().stream()))
        .map(each -> each.getClass().getName())
        .filter(name -> !name.startsWith(ND4J_OWN))
        .findFirst();
  }

  @Override
  public void reduce(Bucket bucket, Buffer values) {
    communicator.reduceScatterV(
        values, bucket.counts(), bucket.offsets(), ownPartOf(values, bucket), ReduceOp.SUM);
  }

  private Buffer ownPartOf(Buffer values, Bucket bucket) {
    int rank = communicator.rank();
    return values.slice(bucket.offsets()[rank], bucket.counts()[rank]);
  }

  @Override
  public void apply(int rows, IntConsumer arrive) {
    boolean averages = network.model().conf().isMiniBatch();
    clipping.reset();
    for (int i = 0; i < buckets.size(); i++) {
      arrive.accept(i);
      for (Work work : workByBucket.get(i)) {
        if (averages || work.parameter().isStatistic()) {
          work.gradient().divi(rows);
        }
        clipping.measure(work.parameter(), work.gradient());
      }
      if (!clipping.needsNorms()) {
        updateAndHandOut(i);
      }
    }
    if (clipping.needsNorms()) {
      calls.await(calls.start(() -> communicator.allReduce(clipping.squares(), ReduceOp.SUM)));
      for (int i = 0; i < buckets.size(); i++) {
        updateAndHandOut(i);
      }
    }
    calls.awaitAll();
    network.endStep();
  }

  private void updateAndHandOut(int index) {
    for (Work work : workByBucket.get(index)) {
      clipping.clip(work.parameter(), work.gradient());
      if (work.parameter().isTrained()) {
        regularise(work, ApplyStep.BEFORE_UPDATER);
        work.updater()
            .applyUpdater(work.gradient(), network.iterationCount(), network.epochCount());
        regularise(work, ApplyStep.POST_UPDATER);
      }
      network.model().getOptimizer().getStepFunction().step(work.weights(), work.gradient());
    }
    Bucket bucket = buckets.get(index);
    Buffer all = weights.slice(bucket.start(), bucket.length());
    calls.start(
        () ->
            communicator.allGatherV(
                ownPartOf(all, bucket), all, bucket.counts(), bucket.offsets()));
  }

  private void regularise(Work work, ApplyStep when) {
    int iteration = network.iterationCount();
    int epoch = network.epochCount();
    IUpdater updater = work.parameter().updater();
    for (Regularization each : work.parameter().regularisation()) {
      if (each.applyStep() == when) {
        double rate = updater.hasLearningRate() ? updater.getLearningRate(iteration, epoch) : 1;
        try (var scope = memory.notifyScopeEntered(ArrayType.UPDATER_WORKING_MEM)) {
          each.apply(work.weights(), work.gradient(), rate, iteration, epoch);
        }
      }
    }
  }

  @Override
  public @Nullable INDArray replicatedState() {
    return null;
  }

  @Override
  public StateArray state() {
    return state.whole();
  }
}

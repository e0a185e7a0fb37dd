package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.dl4j.TrainingSummary.Rank;
import io.jccl.dl4j.internal.checkpoint.CheckpointFolder;
import io.jccl.dl4j.internal.data.Nd4jThreads;
import io.jccl.dl4j.internal.data.Placement.Share;
import io.jccl.dl4j.internal.data.RowLayout;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.sync.Exchange;
import io.jccl.dl4j.internal.sync.Step;
import io.jccl.dl4j.internal.train.OffHeap;
import io.jccl.dl4j.internal.train.Stopwatch;
import io.jccl.dl4j.internal.train.Stopwatch.Activity;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.Letters;
import java.io.IOException;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.util.SerializableConfiguration;
import org.bytedeco.javacpp.Pointer;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.factory.Nd4j;

/**
 * What each rank of a {@link Dl4jTrainer} does. It returns a sealed {@link Result}, as Kryo may
 * refuse any class but Spark's own.
 */
record RankTraining(
    SavedNetwork start,
    List<TrainingListener> listeners,
    TrainingPlan plan,
    @Nullable Checkpoints checkpoints,
    int restarts)
    implements Function2<Communicator, Iterator<Share>, byte[]>, Serializable {

  /**
   * Where checkpoints go.
   *
   * @param fit tells this call's checkpoints from those of others
   */
  record Checkpoints(Path folder, SerializableConfiguration hadoop, String fit)
      implements Serializable {}

  /** Only rank 0 has what was trained. */
  record Result(Rank rank, @Nullable Trained trained) implements Serializable {}

  record Trained(
      NetworkState state,
      int epoch,
      History history,
      long resumedFromStep,
      int features,
      String connection)
      implements Serializable {}

  @Override
  public byte[] call(Communicator communicator, Iterator<Share> shares) throws IOException {
    var time = new Stopwatch();
    Share share = shares.next();
    Semaphore budget = Shard.budget(plan.memoryBudget());
    try (var training = new Shard(share.layout(), budget);
        var validation = share.validation() == null ? null : new Shard(share.layout(), budget);
        Step step = prepare(communicator, time)) {
      warnOfOffHeapNeed(step.network(), share.layout(), communicator);
      time.switchTo(Activity.INPUT);
      training.load(share.training(), "The DataFrame", communicator);
      if (validation != null && share.validation() != null) {
        validation.load(share.validation(), "The validation DataFrame", communicator);
      }
      Trained trained = train(step, training, validation, communicator, time);
      time.switchTo(Activity.COMPUTE);
      return Letters.seal(new Result(describe(training, validation, time), trained));
    } finally {
      // Workspaces belong to the thread, which Spark keeps for other tasks.
      Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
    }
  }

  private Step prepare(Communicator communicator, Stopwatch time) {
    long hosts = communicator.allGatherObjects(host()).stream().distinct().count();
    time.switchTo(Activity.COMPUTE);
    Nd4jThreads.followTask();
    Exchange exchange = plan.exchange().onHosts(hosts);
    return new Step(start, exchange, plan.rowsPerRankAndStep(), communicator, time);
  }

  private static String host() {
    return SparkEnv.get().blockManager().blockManagerId().host();
  }

  private void warnOfOffHeapNeed(Network network, RowLayout layout, Communicator communicator) {
    List<String> executors = communicator.allGatherObjects(TaskRank.current().executorId());
    if (communicator.rank() == 0) {
      int mostRanks =
          executors.stream().mapToInt(id -> Collections.frequency(executors, id)).max().orElse(1);
      int shards = plan.exchange().sharded() ? communicator.size() : 1;
      boolean compressed = plan.exchange().compression() != null;
      OffHeap.shortfalls(
              mostRanks
                  * OffHeap.bytesPerRank(network, layout, plan.batchSize(), shards, compressed),
              SparkEnv.get().conf(),
              Runtime.getRuntime().maxMemory(),
              Pointer.maxPhysicalBytes())
          .forEach(TaskRank.current()::tellDriver);
    }
  }

  private @Nullable Trained train(
      Step step,
      Shard training,
      @Nullable Shard validation,
      Communicator communicator,
      Stopwatch time)
      throws IOException {
    boolean first = communicator.rank() == 0;
    Network network = step.network();
    var loop = new TrainingLoop(plan, restarts, step, training, validation, communicator, time);
    if (checkpoints != null) {
      loop.recoverWith(
          first
              ? new Recovery(
                  new CheckpointFolder(checkpoints.folder(), checkpoints.hadoop().value()),
                  checkpoints.fit(),
                  plan,
                  network,
                  training,
                  validation)
              : null);
    }
    long resumedFromStep = loop.history().steps;
    if (first) {
      network.model().setListeners(listeners);
    }
    loop.run();
    NetworkState result = loop.result();
    return result != null
        ? new Trained(
            result,
            loop.epochOfResult(),
            loop.history(),
            resumedFromStep,
            training.layout().features(),
            communicator.describe())
        : null;
  }

  private static Rank describe(Shard training, @Nullable Shard validation, Stopwatch time) {
    return new Summary.OfRank(
        TaskRank.current().rank(),
        host(),
        TaskRank.current().executorId(),
        training.rows(),
        training.spilledBytes() + (validation == null ? 0 : validation.spilledBytes()),
        time.seconds(Activity.INPUT),
        time.seconds(Activity.COMPUTE),
        time.seconds(Activity.COMMUNICATION),
        time.seconds(Activity.CHECKPOINTS));
  }
}

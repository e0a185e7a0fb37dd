package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.dl4j.TrainingSummary.Rank;
import io.jccl.dl4j.internal.checkpoint.CheckpointPlace.Address;
import io.jccl.dl4j.internal.checkpoint.Origin;
import io.jccl.dl4j.internal.data.Batches;
import io.jccl.dl4j.internal.data.Hashes;
import io.jccl.dl4j.internal.data.Nd4jThreads;
import io.jccl.dl4j.internal.data.Placement.Share;
import io.jccl.dl4j.internal.data.RowLayout;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.data.Shard.Totals;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.SavedNetwork;
import io.jccl.dl4j.internal.network.WeightsFingerprint;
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
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.function.Function2;
import org.bytedeco.javacpp.Pointer;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/**
 * What each rank of a {@link Dl4jTrainer} does. It returns a serialized {@link Result}, as Kryo may
 * refuse any class but Spark's own. The trained state goes to the driver apart from it, in pieces.
 *
 * @param fit tells this call's checkpoints from those of others
 */
record RankTraining(
    String fit,
    SavedNetwork start,
    WeightsFingerprint startWeights,
    List<TrainingListener> listeners,
    TrainingPlan plan,
    Address checkpoints,
    int restarts)
    implements Function2<Communicator, Iterator<Share>, byte[]>, Serializable {

  /** Only rank 0 says how the training went. */
  record Result(Rank rank, @Nullable Trained trained) implements Serializable {}

  record Trained(int epoch, History history, long resumedFromStep, int features, String connection)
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
      Rank rank = describe(training, validation, time);
      return Letters.seal(new Result(rank, communicator.rank() == 0 ? trained : null));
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
      int passRows = Batches.passRowsInTraining(plan.batchSize(), layout, network);
      OffHeap.shortfalls(
              mostRanks * OffHeap.bytesPerRank(network, layout, passRows, shards, compressed),
              SparkEnv.get().conf(),
              Runtime.getRuntime().maxMemory(),
              Pointer.maxPhysicalBytes())
          .forEach(TaskRank.current()::tellDriver);
    }
  }

  private Trained train(
      Step step,
      Shard training,
      @Nullable Shard validation,
      Communicator communicator,
      Stopwatch time)
      throws IOException {
    time.switchTo(Activity.CHECKPOINTS);
    Origin origin = originOf(step.network(), training, validation, communicator.size());
    try (var recovery =
        new Recovery(checkpoints, origin, plan.checkpointSteps(), step, communicator)) {
      History history = recovery.restore();
      long resumedFromStep = history.steps;
      if (communicator.rank() == 0) {
        attachListeners(step.network());
      }
      var data = new TrainingLoop.Data(training, validation);
      int epoch =
          new TrainingLoop(plan, restarts, step, data, recovery, history, communicator, time).run();
      return new Trained(
          epoch, history, resumedFromStep, training.layout().features(), communicator.describe());
    }
  }

  private Origin originOf(Network network, Shard training, @Nullable Shard validation, int ranks)
      throws IOException {
    Totals rows = training.totals();
    return new Origin(
        fit,
        new ObjectMapper().readTree(network.configuration()),
        startWeights.norm(),
        startWeights.projection(),
        rows.rows(),
        Hashes.of(rows.hash(), validation == null ? 0 : validation.totals().hash()),
        Hashes.of(rows.orderHash(), plan.seed(), plan.shuffle() ? 1 : 0, plan.rowsPerRankAndStep()),
        plan.settingsOn(ranks));
  }

  private void attachListeners(Network network) {
    network.model().setListeners(listeners);
    TaskRank rank = TaskRank.current();
    for (TrainingListener listener : listeners) {
      rank.tellDriver(
          ("The listener %s runs as a copy on executor %s (%s), so what it collects, logs or writes"
                  + " stays there. onProgress and the summary follow training on the driver.")
              .formatted(listener.getClass().getName(), rank.executorId(), host()));
    }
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

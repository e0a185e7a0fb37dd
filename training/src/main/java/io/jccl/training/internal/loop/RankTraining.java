package io.jccl.training.internal.loop;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.jccl.Communicator;
import io.jccl.internal.launch.RankBody;
import io.jccl.internal.launch.RankContext;
import io.jccl.internal.settings.Determinism;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.training.internal.checkpoint.CheckpointLocation.Address;
import io.jccl.training.internal.checkpoint.FitAttempts.Attempt;
import io.jccl.training.internal.checkpoint.FitAttempts.Started;
import io.jccl.training.internal.checkpoint.FitHistory;
import io.jccl.training.internal.checkpoint.FitIdentity;
import io.jccl.training.internal.model.CoreCounts;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.WeightsFingerprint;
import io.jccl.training.internal.report.FitSummary.RankSummary;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.Hashes;
import io.jccl.training.internal.rows.LocalRows;
import io.jccl.training.internal.rows.LocalRows.Totals;
import io.jccl.training.internal.rows.PageStore;
import io.jccl.training.internal.rows.RankInput;
import io.jccl.training.internal.rows.RankInput.RowSource;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.rows.RowShares;
import io.jccl.training.internal.step.GradientExchange;
import io.jccl.training.internal.step.Stopwatch;
import io.jccl.training.internal.step.Stopwatch.Activity;
import io.jccl.training.internal.step.TrainingStep;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What each rank of a fit runs. The trained state is no part of the result, since it may be of any
 * size: it goes to the driver in pieces.
 *
 * @param id tells this fit's checkpoints from those of other fits
 * @param configuration the model's JSON
 */
record RankTraining(
    String id,
    Replica.Factory factory,
    String configuration,
    WeightsFingerprint startWeights,
    TrainingPlan plan,
    FitEnvironment environment,
    Address checkpoints,
    Attempt attempt)
    implements RankBody<RankInput, RankTraining.RankResult> {
  /** What a rank returns. Only rank 0 says how the training went. */
  record RankResult(RankSummary rank, @Nullable Trained trained) implements Serializable {}

  /**
   * The outcome of training. {@code epoch} is the epoch whose state was sent to the driver: the
   * best one under early stopping, and otherwise the last.
   */
  record Trained(
      int epoch,
      FitHistory history,
      int shares,
      long resumedFromStep,
      int features,
      String connection)
      implements Serializable {}

  @Override
  public RankResult run(RankContext context, Iterator<RankInput> inputs) throws IOException {
    try {
      return loadAndTrain(context, inputs);
    } finally {
      factory.releaseThread();
    }
  }

  private RankResult loadAndTrain(RankContext context, Iterator<RankInput> inputs)
      throws IOException {
    var time = new Stopwatch();
    List<RankInput> own = new ArrayList<>();
    inputs.forEachRemaining(own::add);
    var shares = new RowShares(own.size(), context.communicator());
    RowFormat format = own.get(0).format();
    List<RowSource> heldOut =
        own.stream().flatMap(input -> Stream.ofNullable(input.validation())).toList();
    Semaphore budgetKib = PageStore.budget(plan.memoryBudgetBytes());
    try (var training = new LocalRows(format, shares, budgetKib, environment);
        var validation =
            heldOut.isEmpty() ? null : new LocalRows(format, shares, budgetKib, environment);
        TrainingStep step = newStep(format, shares, context, time)) {
      time.switchTo(Activity.INPUT);
      training.load(own.stream().map(RankInput::training).toList(), "The DataFrame", context);
      if (validation != null) {
        validation.load(heldOut, "The validation DataFrame", context);
      }
      Trained trained;
      try (var feeder = new StepFeeder(this, step, training, context.communicator(), time)) {
        warnOfOffHeapNeed(step, training, feeder.microBatchRows(), context);
        trained = train(step, new TrainingLoop.Data(training, feeder, validation), context, time);
      }
      time.switchTo(Activity.COMPUTE);
      int rank = context.communicator().rank();
      return new RankResult(
          new RankSummary(
              rank,
              context.host(),
              context.executorId(),
              training.rows(),
              training.spilledBytes() + (validation == null ? 0 : validation.spilledBytes()),
              time.seconds(Activity.INPUT),
              time.seconds(Activity.COMPUTE),
              time.seconds(Activity.COMMUNICATION),
              time.seconds(Activity.CHECKPOINTS)),
          rank == 0 ? trained : null);
    }
  }

  private TrainingStep newStep(
      RowFormat format, RowShares shares, RankContext context, Stopwatch time) {
    Communicator communicator = context.communicator();
    long hosts = communicator.allGatherObjects(context.host()).stream().distinct().count();
    time.switchTo(Activity.COMPUTE);
    var cores = new CoreCounts(environment.configuredCores(), context.cores());
    boolean strict = context.settings().get(SettingsTable.DETERMINISTIC) == Determinism.STRICT;
    GradientExchange exchange = plan.exchange().onHosts(hosts, strict);
    long mostRows = shares.mostOfOneRank() * plan.rowsPerRankAndStep();
    return new TrainingStep(factory, format, cores, exchange, mostRows, communicator, time);
  }

  private void warnOfOffHeapNeed(
      TrainingStep step, LocalRows rows, int batchRows, RankContext context) {
    Replica replica = step.replica();
    List<String> executors = context.communicator().allGatherObjects(context.executorId());
    if (context.communicator().rank() == 0) {
      int mostRanks =
          executors.stream()
              .mapToInt(each -> Collections.frequency(executors, each))
              .max()
              .orElse(1);
      int shards = plan.exchange().sharded() ? executors.size() : 1;
      // Compression adds a float32 residual and a 16-bit copy for each weight.
      int compressionBytes = plan.exchange().compression() == null ? 0 : Float.BYTES + Short.BYTES;
      int[] steps = rows.totals().mostSteps();
      long bytes = compressionBytes * factory.weightCount() + step.scratchBytes();
      try (Batch longest = Batch.zeros(rows.format(), 1, tensor -> steps[tensor])) {
        bytes += step.replicas() * replica.offHeapBytes(longest, batchRows, shards);
      }
      environment.offHeapWarnings(mostRanks * bytes).forEach(context::post);
    }
  }

  private Trained train(
      TrainingStep step, TrainingLoop.Data data, RankContext context, Stopwatch time)
      throws IOException {
    time.switchTo(Activity.CHECKPOINTS);
    Communicator communicator = context.communicator();
    int shares = data.training().shares().count();
    FitIdentity identity = identityOf(data, shares);
    try (var checkpointer = new Checkpointer(this, identity, step.state(), context)) {
      FitHistory history = checkpointer.restore();
      long resumedFromStep = history.steps;
      if (communicator.rank() == 0) {
        attachListeners(step.replica(), context);
        context.post(new Started(communicator.size(), history.steps));
      }
      int epoch = new TrainingLoop(this, step, data, checkpointer, history, context, time).run();
      return new Trained(
          epoch,
          history,
          shares,
          resumedFromStep,
          data.training().format().features(data.training().totals().mostSteps()),
          communicator.describe());
    }
  }

  private FitIdentity identityOf(TrainingLoop.Data data, int shares) throws IOException {
    Totals rows = data.training().totals();
    return new FitIdentity(
        id,
        new ObjectMapper().readTree(configuration),
        startWeights.norm(),
        startWeights.projection(),
        rows.rows(),
        Hashes.of(rows.hash(), data.validation() == null ? 0 : data.validation().totals().hash()),
        Hashes.of(rows.orderHash(), plan.seed(), plan.shuffle() ? 1 : 0, plan.rowsPerRankAndStep()),
        plan.settingsOn(shares));
  }

  private static void attachListeners(Replica replica, RankContext context) {
    for (String listener : replica.attachListeners()) {
      context.post(
          ("The listener %s runs as a copy on executor %s (%s), so what it collects, logs or writes"
                  + " stays there. onProgress and the summary follow training on the driver.")
              .formatted(listener, context.executorId(), context.host()));
    }
  }
}

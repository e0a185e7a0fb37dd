package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.dl4j.Progress.Count;
import io.jccl.dl4j.internal.data.Batches;
import io.jccl.dl4j.internal.data.Hashes;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.sync.Step;
import io.jccl.dl4j.internal.sync.Step.Outcome;
import io.jccl.dl4j.internal.train.Stopwatch;
import io.jccl.dl4j.internal.train.Stopwatch.Activity;
import io.jccl.dl4j.internal.train.Validation;
import io.jccl.spark.internal.executor.TaskRank;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A rank's epochs and steps. All ranks decide alike, from what they have reduced.
 *
 * <p>Whatever is random follows from the seed, the network's epoch count, the rank and the step. So
 * a position is all the random state there is, and two fits of one epoch equal one fit of two.
 */
final class TrainingLoop {
  private static final long REPORT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A rank's rows. */
  record Data(Shard training, @Nullable Shard validation) {}

  private final TrainingPlan plan;
  private final int restarts;
  private final Network network;
  private final Shard training;
  private final @Nullable Shard validation;
  private final Recovery recovery;
  private final History history;
  private final Communicator communicator;
  private final Stopwatch time;
  private final Step step;
  private final int stepsPerEpoch;
  private long reportedAt = System.nanoTime();
  private long bookedAt;

  /** The loop goes on from the history's position, and adds to that history. */
  TrainingLoop(
      TrainingPlan plan,
      int restarts,
      Step step,
      Data data,
      Recovery recovery,
      History history,
      Communicator communicator,
      Stopwatch time) {
    this.plan = plan;
    this.restarts = restarts;
    this.step = step;
    network = step.network();
    training = data.training();
    validation = data.validation();
    this.recovery = recovery;
    this.history = history;
    this.communicator = communicator;
    this.time = time;
    stepsPerEpoch =
        Math.toIntExact(-Math.floorDiv(-training.totals().mostRows(), plan.rowsPerRankAndStep()));
  }

  /** Collective: trains, gives the driver the resulting state, and returns that state's epoch. */
  int run() throws IOException {
    while (!isFinished()) {
      bookedAt = System.nanoTime();
      takeSteps();
      endEpoch();
    }
    // A checkpoint of 0.1.0 may hold such weights, and then no epoch has checked them.
    requireFiniteWeights();
    boolean endsWithTheBest = plan.patience() > 0 && history.bestEpoch > 0;
    time.switchTo(Activity.CHECKPOINTS);
    recovery.sendResult(endsWithTheBest);
    return endsWithTheBest ? history.bestEpoch : history.epochs.size();
  }

  private boolean isFinished() {
    return history.isFinished(plan.epochs(), plan.patience());
  }

  private void takeSteps() throws IOException {
    network.listeners().forEach(listener -> listener.onEpochStart(network.model()));
    long seed = Hashes.of(plan.seed(), network.epochCount(), communicator.rank());
    time.switchTo(Activity.INPUT);
    try (Batches batches =
        training.batches(
            plan.batchSize(),
            Batches.passRowsInTraining(plan.batchSize(), training.layout(), network),
            plan.shuffle() ? new Random(seed) : null,
            history.stepsOfEpoch * plan.rowsPerRankAndStep())) {
      while (history.stepsOfEpoch < stepsPerEpoch) {
        if (takeStep(batches, seed)) {
          verifyState();
          bookSeconds();
          time.switchTo(Activity.CHECKPOINTS);
          recovery.save(history);
        }
        if (history.stepsOfEpoch < stepsPerEpoch
            && System.nanoTime() - reportedAt > REPORT_INTERVAL_NANOS) {
          tellDriver(progress(Map.of(), 0));
        }
      }
    }
  }

  /** Returns whether a checkpoint is due. After an epoch's last step, {@link #endEpoch} decides. */
  private boolean takeStep(Batches batches, long seed) {
    long rowsLeft = plan.rowsPerRankAndStep();
    for (int i = 0; rowsLeft > 0 && batches.hasNext(); i++) {
      TaskContext.get().killTaskIfInterrupted();
      time.switchTo(Activity.INPUT);
      Examples batch = batches.next();
      time.switchTo(Activity.COMPUTE);
      // The generator belongs to the thread, so other fits in this executor keep theirs.
      Nd4j.getRandom().setSeed(Hashes.of(seed, history.stepsOfEpoch, i));
      rowsLeft -= batch.rows();
      step.add(batch, rowsLeft == 0 || !batches.hasNext());
    }
    boolean endsEpoch = history.stepsOfEpoch + 1 == stepsPerEpoch;
    Outcome outcome = step.exchange(!endsEpoch && recovery.isDueAfter(history.steps + 1));
    if (outcome.nonFinite().isEmpty()) {
      step.apply(outcome);
      history.addStep(outcome.rows(), outcome.loss());
    } else {
      skipOrFail(outcome);
    }
    return outcome.signalled();
  }

  private void skipOrFail(Outcome outcome) {
    history.skipStep();
    String found =
        "The loss or gradient of %s is not finite in step %d of epoch %d"
            .formatted(
                outcome.nonFinite().size() == 1
                    ? "rank " + outcome.nonFinite().get(0)
                    : "ranks " + outcome.nonFinite(),
                history.stepsOfEpoch,
                history.epochs.size() + 1);
    if (history.skippedSteps > plan.mostSkippedSteps()) {
      throw new ArithmeticException(
          ("%s. Scale the features or lower the learning rate; or raise skipNonFiniteSteps (an"
                  + " estimator's maxSkippedSteps), which is %d.")
              .formatted(found, plan.mostSkippedSteps()));
    }
    tellDriver("%s, so all ranks skipped it and its %d rows".formatted(found, outcome.rows()));
  }

  private void endEpoch() throws IOException {
    network.listeners().forEach(listener -> listener.onEpochEnd(network.model()));
    network.setCounts(network.iterationCount(), network.epochCount() + 1);
    verifyState();
    Map<String, Double> figures =
        validation == null
            ? Map.of()
            : Validation.of(network, validation, plan.batchSize(), communicator, time);
    Progress last = progress(figures, communicator.size());
    bookSeconds();
    history.endEpoch(figures);
    time.switchTo(Activity.CHECKPOINTS);
    if (plan.patience() > 0 && history.judgeEpoch(plan.minImprovement())) {
      recovery.keepAsBest();
    }
    if (recovery.isDueAfterEpoch(isFinished())) {
      recovery.save(history);
    }
    tellDriver(last);
  }

  /** No state is saved or returned before it has passed these checks. */
  private void verifyState() {
    requireFiniteWeights();
    time.switchTo(Activity.COMMUNICATION);
    step.verifyReplicas();
  }

  private void requireFiniteWeights() {
    time.switchTo(Activity.COMPUTE);
    if (!step.weightsAreFinite()) {
      throw new ArithmeticException(
          ("Weights are not finite after step %d, though each gradient was. Lower the learning"
                  + " rate; or, in a network of HALF, raise the updater's epsilon or use FLOAT.")
              .formatted(history.steps));
    }
  }

  private void bookSeconds() {
    long now = System.nanoTime();
    history.secondsOfEpoch += (now - bookedAt) / 1e9;
    bookedAt = now;
  }

  private Progress progress(Map<String, Double> figures, int identicalReplicas) {
    reportedAt = System.nanoTime();
    return new Progress(
        new Count(history.epochs.size() + 1, plan.epochs()),
        new Count(history.stepsOfEpoch, stepsPerEpoch),
        history.rowsOfEpoch,
        history.lossOfEpoch(),
        figures,
        identicalReplicas,
        restarts,
        communicator.describe());
  }

  private void tellDriver(Serializable progressOrWarning) {
    if (communicator.rank() == 0) {
      TaskRank.current().tellDriver(progressOrWarning);
    }
  }
}

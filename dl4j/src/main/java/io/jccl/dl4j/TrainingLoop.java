package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.dl4j.Progress.Count;
import io.jccl.dl4j.Recovery.Resumption;
import io.jccl.dl4j.internal.data.Batches;
import io.jccl.dl4j.internal.data.Hashes;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.sync.Replicas;
import io.jccl.dl4j.internal.sync.Step;
import io.jccl.dl4j.internal.sync.Step.Outcome;
import io.jccl.dl4j.internal.train.Stopwatch;
import io.jccl.dl4j.internal.train.Stopwatch.Activity;
import io.jccl.dl4j.internal.train.Validation;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.Letters;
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

  private final TrainingPlan plan;
  private final int restarts;
  private final Network network;
  private final Shard training;
  private final @Nullable Shard validation;
  private final Communicator communicator;
  private final Stopwatch time;
  private final Step step;
  private final int stepsPerEpoch;
  private History history = new History();
  private long reportedAt = System.nanoTime();
  private long bookedAt;

  /** Only rank 0 has these. */
  private @Nullable Recovery recovery;

  private @Nullable NetworkState best;

  TrainingLoop(
      TrainingPlan plan,
      int restarts,
      Network network,
      Shard training,
      @Nullable Shard validation,
      Communicator communicator,
      Stopwatch time) {
    this.plan = plan;
    this.restarts = restarts;
    this.network = network;
    this.training = training;
    this.validation = validation;
    this.communicator = communicator;
    this.time = time;
    step = new Step(network, communicator);
    stepsPerEpoch =
        Math.toIntExact(-Math.floorDiv(-training.totals().mostRows(), plan.rowsPerRankAndStep()));
  }

  /** Collective: goes on from the last checkpoint, if any, and has rank 0 save the next ones. */
  void recoverWith(@Nullable Recovery ofRankZero) throws IOException {
    recovery = ofRankZero;
    time.switchTo(Activity.CHECKPOINTS);
    Resumption found = ofRankZero == null ? null : ofRankZero.resume(this::tellDriver).orElse(null);
    if (found != null) {
      found.latest().applyTo(network);
      best = found.best();
      history = found.history();
    }
    time.switchTo(Activity.COMMUNICATION);
    history = (History) Letters.open(communicator.broadcastObject(Letters.seal(history), 0));
    Replicas.equalise(network, communicator);
  }

  History history() {
    return history;
  }

  /** Collective. */
  void run() throws IOException {
    while (history.epochs.size() < plan.epochs() && !isOutOfPatience()) {
      bookedAt = System.nanoTime();
      takeSteps();
      endEpoch();
    }
  }

  private boolean isOutOfPatience() {
    return plan.patience() > 0 && history.epochsSinceBest >= plan.patience();
  }

  /** On rank 0, after the run. */
  NetworkState result() {
    return best != null && plan.patience() > 0 ? best : NetworkState.of(network);
  }

  int epochOfResult() {
    return best != null && plan.patience() > 0 ? history.bestEpoch : history.epochs.size();
  }

  private void takeSteps() throws IOException {
    network.listeners().forEach(listener -> listener.onEpochStart(network.model()));
    long seed = Hashes.of(plan.seed(), network.epochCount(), communicator.rank());
    time.switchTo(Activity.INPUT);
    try (Batches batches =
        training.batches(
            plan.batchSize(),
            plan.shuffle() ? new Random(seed) : null,
            history.stepsOfEpoch * plan.rowsPerRankAndStep())) {
      while (history.stepsOfEpoch < stepsPerEpoch) {
        boolean checkpointIsDue = takeStep(batches, seed);
        if (history.stepsOfEpoch < stepsPerEpoch) {
          if (checkpointIsDue) {
            verifyReplicas();
            bookSeconds();
            save();
          }
          if (System.nanoTime() - reportedAt > REPORT_INTERVAL_NANOS) {
            tellDriver(progress(Map.of(), 0));
          }
        }
      }
    }
  }

  private boolean takeStep(Batches batches, long seed) {
    for (int i = 0; i < plan.batchesPerStep() && batches.hasNext(); i++) {
      TaskContext.get().killTaskIfInterrupted();
      time.switchTo(Activity.INPUT);
      Examples batch = batches.next();
      time.switchTo(Activity.COMPUTE);
      // The generator belongs to the thread, so other fits in this executor keep theirs.
      Nd4j.getRandom().setSeed(Hashes.of(seed, history.stepsOfEpoch, i));
      step.add(batch);
    }
    time.switchTo(Activity.COMMUNICATION);
    Outcome outcome = step.exchange(recovery != null && recovery.isDueAfter(history.steps + 1));
    time.switchTo(Activity.COMPUTE);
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
          ("%s. Scale the features or lower the learning rate; or raise skipNonFiniteSteps, which"
                  + " is %d.")
              .formatted(found, plan.mostSkippedSteps()));
    }
    tellDriver("%s, so all ranks skipped it and its %d rows".formatted(found, outcome.rows()));
  }

  private void endEpoch() throws IOException {
    network.listeners().forEach(listener -> listener.onEpochEnd(network.model()));
    network.setCounts(network.iterationCount(), network.epochCount() + 1);
    verifyReplicas();
    Map<String, Double> figures =
        validation == null
            ? Map.of()
            : Validation.of(network, validation, plan.batchSize(), communicator, time);
    Progress last = progress(figures, communicator.size());
    bookSeconds();
    history.endEpoch(figures);
    if (plan.patience() > 0
        && history.judgeEpoch(plan.minImprovement())
        && communicator.rank() == 0) {
      best = NetworkState.of(network);
    }
    save();
    tellDriver(last);
  }

  private void verifyReplicas() {
    time.switchTo(Activity.COMMUNICATION);
    Replicas.verify(network, communicator);
  }

  private void bookSeconds() {
    long now = System.nanoTime();
    history.secondsOfEpoch += (now - bookedAt) / 1e9;
    bookedAt = now;
  }

  private void save() throws IOException {
    if (recovery != null) {
      time.switchTo(Activity.CHECKPOINTS);
      recovery.save(history, network, best);
      time.switchTo(Activity.COMMUNICATION);
    }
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

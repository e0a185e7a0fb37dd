package io.jccl.dl4j;

import static java.util.Objects.requireNonNull;

import io.jccl.Communicator;
import io.jccl.dl4j.Progress.Count;
import io.jccl.dl4j.Recovery.Resumption;
import io.jccl.dl4j.internal.checkpoint.Checkpoint;
import io.jccl.dl4j.internal.checkpoint.Checkpoint.Residual;
import io.jccl.dl4j.internal.checkpoint.Handover;
import io.jccl.dl4j.internal.data.Batches;
import io.jccl.dl4j.internal.data.Hashes;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.NetworkState;
import io.jccl.dl4j.internal.sync.Step;
import io.jccl.dl4j.internal.sync.Step.Outcome;
import io.jccl.dl4j.internal.train.Stopwatch;
import io.jccl.dl4j.internal.train.Stopwatch.Activity;
import io.jccl.dl4j.internal.train.Validation;
import io.jccl.spark.internal.executor.TaskRank;
import io.jccl.spark.internal.wire.Letters;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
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
  private boolean savesCheckpoints;

  /** Only rank 0 has these. */
  private @Nullable Recovery recovery;

  private @Nullable NetworkState best;

  TrainingLoop(
      TrainingPlan plan,
      int restarts,
      Step step,
      Shard training,
      @Nullable Shard validation,
      Communicator communicator,
      Stopwatch time) {
    this.plan = plan;
    this.restarts = restarts;
    this.step = step;
    network = step.network();
    this.training = training;
    this.validation = validation;
    this.communicator = communicator;
    this.time = time;
    stepsPerEpoch =
        Math.toIntExact(-Math.floorDiv(-training.totals().mostRows(), plan.rowsPerRankAndStep()));
  }

  /** Collective: goes on from the last checkpoint, if any, and has rank 0 save the next ones. */
  void recoverWith(@Nullable Recovery ofRankZero) throws IOException {
    savesCheckpoints = true;
    recovery = ofRankZero;
    time.switchTo(Activity.CHECKPOINTS);
    Resumption found = ofRankZero == null ? null : ofRankZero.resume(this::tellDriver).orElse(null);
    time.switchTo(Activity.COMMUNICATION);
    byte[] sealed = found == null ? new byte[0] : Letters.seal(found.history());
    sealed = communicator.broadcastObject(sealed, 0);
    if (sealed.length > 0) {
      history = (History) Letters.open(sealed);
      goOnFrom(found == null ? null : found.checkpoint());
    }
  }

  private void goOnFrom(@Nullable Checkpoint ofRankZero) throws IOException {
    best = ofRankZero == null ? null : ofRankZero.best();
    step.adopt(Handover.broadcast(ofRankZero == null ? null : ofRankZero.latest(), communicator));
    if (step.residual().isPresent()) {
      Handover.handOut(
          ofRankZero == null ? null : ofRankZero.residuals(), step.residual().get(), communicator);
    }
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

  /** Collective, after the run. Only rank 0 gets it. */
  @Nullable NetworkState result() {
    return endsWithTheBest() ? best : gatherState();
  }

  int epochOfResult() {
    return endsWithTheBest() ? history.bestEpoch : history.epochs.size();
  }

  private boolean endsWithTheBest() {
    return plan.patience() > 0 && history.bestEpoch > 0;
  }

  private @Nullable NetworkState gatherState() {
    time.switchTo(Activity.COMMUNICATION);
    return step.gatherState();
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
            save(gatherState());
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
      step.add(batch, i + 1 == plan.batchesPerStep() || !batches.hasNext());
    }
    Outcome outcome = step.exchange(recovery != null && recovery.isDueAfter(history.steps + 1));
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
    verifyReplicas();
    Map<String, Double> figures =
        validation == null
            ? Map.of()
            : Validation.of(network, validation, plan.batchSize(), communicator, time);
    Progress last = progress(figures, communicator.size());
    bookSeconds();
    history.endEpoch(figures);
    boolean isBest = plan.patience() > 0 && history.judgeEpoch(plan.minImprovement());
    NetworkState state = isBest || savesCheckpoints ? gatherState() : null;
    best = isBest ? state : best;
    if (savesCheckpoints) {
      save(state);
    }
    tellDriver(last);
  }

  private void verifyReplicas() {
    time.switchTo(Activity.COMMUNICATION);
    step.verifyReplicas();
  }

  private void bookSeconds() {
    long now = System.nanoTime();
    history.secondsOfEpoch += (now - bookedAt) / 1e9;
    bookedAt = now;
  }

  /** Collective. */
  private void save(@Nullable NetworkState ofRankZero) throws IOException {
    List<Residual> residuals =
        step.residual().map(own -> Handover.collect(own, communicator)).orElse(List.of());
    if (recovery != null) {
      time.switchTo(Activity.CHECKPOINTS);
      recovery.save(history, requireNonNull(ofRankZero), best, residuals);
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

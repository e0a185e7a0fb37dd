package io.jccl.training.internal.loop;

import io.jccl.Communicator;
import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.checkpoint.FitHistory;
import io.jccl.training.internal.checkpoint.Saving;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.report.FitProgress;
import io.jccl.training.internal.rows.Batches;
import io.jccl.training.internal.rows.LocalRows;
import io.jccl.training.internal.state.StepCounts;
import io.jccl.training.internal.step.Stopwatch;
import io.jccl.training.internal.step.Stopwatch.Activity;
import io.jccl.training.internal.step.TrainingStep;
import io.jccl.training.internal.step.TrainingStep.StepResult;
import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs a rank's epochs and steps. All ranks take the same decisions, since they take them from
 * values that they have reduced.
 *
 * <p>Whatever is random follows from the seed, the model's epoch count, the share of the rows and
 * the step. A checkpoint thus needs no random state but its position, and two fits of one epoch
 * equal one fit of two.
 */
final class TrainingLoop {
  private static final long REPORT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A rank's rows, and what gives the training rows to the steps. */
  record Data(LocalRows training, StepFeeder feeder, @Nullable LocalRows validation) {}

  private final TrainingPlan plan;
  private final RankTraining fit;
  private final Replica replica;
  private final @Nullable LocalRows validation;
  private final Checkpointer checkpointer;
  private final FitHistory history;
  private final RankContext context;
  private final Communicator communicator;
  private final Stopwatch time;
  private final TrainingStep step;
  private final StepFeeder feeder;
  private final int stepsPerEpoch;
  private long reportedAtNanos = System.nanoTime();
  private long timedUntilNanos;

  /** The loop goes on from the history's position, and adds to that history. */
  TrainingLoop(
      RankTraining fit,
      TrainingStep step,
      Data data,
      Checkpointer checkpointer,
      FitHistory history,
      RankContext context,
      Stopwatch time) {
    this.fit = fit;
    plan = fit.plan();
    this.step = step;
    replica = step.replica();
    feeder = data.feeder();
    validation = data.validation();
    this.checkpointer = checkpointer;
    this.history = history;
    this.context = context;
    communicator = context.communicator();
    this.time = time;
    stepsPerEpoch =
        Math.toIntExact(
            -Math.floorDiv(-data.training().totals().mostRows(), plan.rowsPerRankAndStep()));
  }

  /** Trains, gives the driver the resulting state, and returns that state's epoch. */
  int run() throws IOException {
    while (!isFinished()) {
      timedUntilNanos = System.nanoTime();
      takeSteps();
      endEpoch();
    }
    // If the fit resumed from the checkpoint of a finished fit, no epoch has run here to check the
    // weights, and a checkpoint of format version 1 may hold weights that are not finite.
    requireFiniteWeights();
    boolean endsWithTheBest = plan.patience() > 0 && history.bestEpoch > 0;
    time.switchTo(Activity.CHECKPOINTS);
    checkpointer.sendResult(endsWithTheBest);
    return endsWithTheBest ? history.bestEpoch : history.epochs.size();
  }

  private boolean isFinished() {
    return history.isFinished(plan.epochs(), plan.patience());
  }

  private void takeSteps() throws IOException {
    replica.onEpochStart();
    time.switchTo(Activity.INPUT);
    try (Batches batches = feeder.batchesAfter(history.stepsOfEpoch)) {
      while (history.stepsOfEpoch < stepsPerEpoch) {
        Saving due = takeStep(batches);
        if (due != Saving.NOTHING) {
          checkpointer.startTiming();
          verifyState();
          addEpochSeconds();
          time.switchTo(Activity.CHECKPOINTS);
          checkpointer.save(due, history);
          checkpointer.leaveIf(due);
        }
        if (history.stepsOfEpoch < stepsPerEpoch
            && System.nanoTime() - reportedAtNanos > REPORT_INTERVAL_NANOS) {
          tellDriver(progress(Map.of(), 0));
        }
      }
    }
  }

  /**
   * Takes a step, and returns what is to be saved after it. After an epoch's last step that is
   * nothing, since {@link #endEpoch} decides.
   */
  private Saving takeStep(Batches batches) {
    boolean endsEpoch = history.stepsOfEpoch + 1 == stepsPerEpoch;
    StepResult result =
        feeder.take(
            batches,
            history.stepsOfEpoch,
            () ->
                (endsEpoch ? Saving.NOTHING : checkpointer.dueAfter(history.steps + 1)).ordinal());
    if (result.nonFinite().isEmpty()) {
      history.addStep(result.rows(), result.loss());
    } else {
      skipOrFail(result);
    }
    return Saving.values()[result.request()];
  }

  private void skipOrFail(StepResult result) {
    history.skipStep();
    String found =
        "The loss or gradient of %s is not finite in step %d of epoch %d"
            .formatted(
                result.nonFinite().size() == 1
                    ? "rank " + result.nonFinite().get(0)
                    : "ranks " + result.nonFinite(),
                history.stepsOfEpoch,
                history.epochs.size() + 1);
    if (history.skippedSteps > plan.maxSkippedSteps()) {
      throw new ArithmeticException(
          ("%s. Scale the features or lower the learning rate; or raise skipNonFiniteSteps (an"
                  + " estimator's maxSkippedSteps), which is %d.")
              .formatted(found, plan.maxSkippedSteps()));
    }
    tellDriver("%s, so all ranks skipped it and its %d rows".formatted(found, result.rows()));
  }

  private void endEpoch() throws IOException {
    replica.onEpochEnd();
    StepCounts counts = replica.counts();
    counts.setCounts(counts.iterationCount(), counts.epochCount() + 1);
    verifyState();
    Map<String, Double> figures =
        validation == null ? Map.of() : Validation.of(fit, replica, validation, communicator, time);
    FitProgress last = progress(figures, communicator.size());
    addEpochSeconds();
    history.endEpoch(figures);
    time.switchTo(Activity.CHECKPOINTS);
    if (plan.patience() > 0 && history.recordIfBest(plan.minImprovement())) {
      checkpointer.keepAsBest(history);
    }
    Saving due = checkpointer.dueAfterEpoch(isFinished());
    checkpointer.startTiming();
    checkpointer.save(due, history);
    tellDriver(last);
    checkpointer.leaveIf(due);
  }

  /** No state is saved or returned before it has passed these checks. */
  private void verifyState() {
    requireFiniteWeights();
    time.switchTo(Activity.COMMUNICATION);
    step.verifyReplicas();
  }

  private void requireFiniteWeights() {
    time.switchTo(Activity.COMPUTE);
    if (!replica.weightsAreFinite()) {
      throw new ArithmeticException(
          ("Weights are not finite after step %d, though each gradient was. Lower the learning"
                  + " rate; or, in a network of HALF, raise the updater's epsilon or use FLOAT.")
              .formatted(history.steps));
    }
  }

  private void addEpochSeconds() {
    long now = System.nanoTime();
    history.secondsOfEpoch += (now - timedUntilNanos) / 1e9;
    timedUntilNanos = now;
  }

  private FitProgress progress(Map<String, Double> figures, int identicalReplicas) {
    reportedAtNanos = System.nanoTime();
    return new FitProgress(
        history.epochs.size() + 1,
        plan.epochs(),
        history.stepsOfEpoch,
        stepsPerEpoch,
        history.rowsOfEpoch,
        history.lossOfEpoch(),
        figures,
        identicalReplicas,
        fit.attempt().restarts(),
        communicator.describe());
  }

  private void tellDriver(Serializable progressOrWarning) {
    if (communicator.rank() == 0) {
      context.post(progressOrWarning);
    }
  }
}

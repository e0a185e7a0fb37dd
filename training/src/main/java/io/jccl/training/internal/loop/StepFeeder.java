package io.jccl.training.internal.loop;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.Batches;
import io.jccl.training.internal.rows.Hashes;
import io.jccl.training.internal.rows.LocalRows;
import io.jccl.training.internal.rows.RowShares;
import io.jccl.training.internal.step.Stopwatch;
import io.jccl.training.internal.step.Stopwatch.Activity;
import io.jccl.training.internal.step.TrainingStep;
import io.jccl.training.internal.step.TrainingStep.Pass;
import io.jccl.training.internal.step.TrainingStep.StepResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.function.IntUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes one step of the training loop: it gives the {@link TrainingStep} this rank's batches, and
 * updates the weights unless a gradient is not finite.
 *
 * <p>In each <i>round</i> of a step, each of the fit's {@link RowShares} that has rows left makes
 * one pass. The shares work <i>in lockstep</i> where a pass's result depends on more than its own
 * rows. All ranks then go through the same rounds, and pad their sequences to the length that the
 * joined batch of one process would have. That holds for BatchNorm over the ranks, for a model
 * whose gradient depends on padding, and for truncated backpropagation, which updates the weights
 * after each segment of a batch's sequences.
 *
 * <p>A rank that has no rows left for a round still has to join the sums of BatchNorm over the
 * ranks. It then runs a <i>padding batch</i>: one row of zeros that counts for nothing.
 */
final class StepFeeder implements AutoCloseable {
  /** A batch, and the seed of its share in this epoch. */
  private record ShareBatch(Batch batch, long seed) {}

  private final RankTraining fit;
  private final TrainingPlan plan;
  private final TrainingStep step;
  private final LocalRows rows;
  private final Communicator communicator;
  private final Stopwatch time;
  private final boolean normalisesOverRanks;

  /** Whether all shares pad their sequences to the longest of the round. */
  private final boolean padsAlike;

  private final int segmentSteps;
  private final int microBatchRows;
  private final RowShares shares;
  private @Nullable Batch paddingBatch;

  /** Every rank must call this. */
  StepFeeder(
      RankTraining fit,
      TrainingStep step,
      LocalRows rows,
      Communicator communicator,
      Stopwatch time) {
    this.fit = fit;
    plan = fit.plan();
    this.step = step;
    this.rows = rows;
    this.communicator = communicator;
    this.time = time;
    shares = rows.shares();
    segmentSteps = step.replica().segmentSteps();
    if (segmentSteps > 0 && plan.batchesPerStep() > 1) {
      throw new IllegalArgumentException(
          "Truncated BPTT updates the weights within a batch, so it cannot add up %d batches for a step. Raise the batch size instead."
              .formatted(plan.batchesPerStep()));
    }
    normalisesOverRanks = plan.batchNorm().spansRanks(shares.count(), plan.batchSize());
    microBatchRows =
        segmentSteps > 0 || step.replica().needsWholeBatches()
            ? plan.batchSize()
            : rows.microBatchRows(plan.batchSize());
    padsAlike = shares.count() > 1 && rows.totals().isRagged() && step.replica().dependsOnPadding();
    if (normalisesOverRanks || segmentSteps > 0) {
      step.allowTogether(shares.own());
    }
    if (normalisesOverRanks) {
      step.normaliseOverRanks();
    }
  }

  /** Returns the most rows that the replica is given at once. */
  int microBatchRows() {
    return microBatchRows;
  }

  /** Returns the batches of the present epoch, without those of its first {@code steps} steps. */
  Batches batchesAfter(int steps) {
    int held = isInLockstep() ? shares.own() : 1;
    return rows.batches(
        new Batches.Sizes(plan.batchSize(), microBatchRows, held),
        share -> plan.shuffle() ? new Random(seedOf(share)) : null,
        steps * plan.rowsPerRankAndStep());
  }

  private boolean isInLockstep() {
    return normalisesOverRanks || padsAlike || segmentSteps > 0;
  }

  /** Returns the present epoch's seed for the share with this index among this rank's. */
  private long seedOf(int share) {
    return Hashes.of(plan.seed(), step.replica().counts().epochCount(), shares.first() + share);
  }

  /**
   * Takes the epoch's step with this index. Every rank must call this.
   *
   * @param request gives the argument of {@link TrainingStep#exchange}
   */
  StepResult take(Batches batches, int index, IntSupplier request) {
    if (segmentSteps > 0) {
      return takeInSegments(nextRound(batches), index, request);
    }
    int rounds = roundsOf(index);
    for (int round = 0; round < rounds; round++) {
      boolean isLastRound = round == rounds - 1;
      if (isInLockstep()) {
        List<ShareBatch> own = nextRound(batches);
        int[] steps = padsAlike ? mostSteps(own) : null;
        add(
            own,
            batch -> steps == null ? batch : batch.segment(steps, 0, Integer.MAX_VALUE),
            new Position(index, round),
            isLastRound || (!normalisesOverRanks && !batches.hasNext()),
            isLastRound);
      } else {
        addInTurn(batches, new Position(index, round), isLastRound);
      }
    }
    return update(request);
  }

  /** A step of the epoch, and a round of that step or the first sequence step of a segment. */
  private record Position(int step, int part) {
    long seedFrom(long seedOfShare) {
      return Hashes.of(seedOfShare, step, part);
    }
  }

  /** Adds a round's batches one by one, so that only one need be in memory. */
  private void addInTurn(Batches batches, Position position, boolean isLastRound) {
    for (int share = batches.nextShare(), before = -1;
        share > before;
        share = batches.nextShare()) {
      Batch batch = next(batches);
      boolean last = isLastRound ? batches.nextShare() <= share : !batches.hasNext();
      step.add(batch, position.seedFrom(seedOf(share)), last);
      before = share;
    }
  }

  /**
   * Takes one batch from each of this rank's shares that has rows left. The shares come in rising
   * order, so the round ends where a share's index does not rise.
   */
  private List<ShareBatch> nextRound(Batches batches) {
    List<ShareBatch> round = new ArrayList<>();
    for (int share = batches.nextShare(), before = -1;
        share > before;
        share = batches.nextShare()) {
      round.add(new ShareBatch(next(batches), seedOf(share)));
      before = share;
    }
    return round;
  }

  /** Returns the passes that the share with the most rows makes in the step with this index. */
  private int roundsOf(int index) {
    long most =
        Math.min(
            plan.rowsPerRankAndStep(),
            rows.totals().mostRows() - index * plan.rowsPerRankAndStep());
    return (int)
        (most / plan.batchSize() * passesFor(plan.batchSize())
            + passesFor(most % plan.batchSize()));
  }

  /** Returns the number of micro-batches in a batch of so many rows. */
  private long passesFor(long batchRows) {
    return -Math.floorDiv(-batchRows, microBatchRows);
  }

  /**
   * Takes a step of truncated backpropagation, which updates the weights after each segment. The
   * result has the sum of the segments' losses. A segment that is not finite ends the batch.
   */
  private StepResult takeInSegments(List<ShareBatch> own, int index, IntSupplier request) {
    int[] steps = mostSteps(own);
    int longest = IntStream.of(steps).max().orElseThrow();
    double loss = 0;
    for (int first = 0; ; first += segmentSteps) {
      int from = first;
      add(
          own,
          batch -> batch.segment(steps, from, segmentSteps),
          new Position(index, first),
          true,
          true);
      StepResult result = update(request);
      loss += result.loss();
      if (longest - first <= segmentSteps || !result.nonFinite().isEmpty()) {
        return new StepResult(result.rows(), loss, result.nonFinite(), result.request());
      }
    }
  }

  /**
   * Adds a round in lockstep.
   *
   * @param cut pads a batch's sequences, or takes a segment of them
   * @param last whether this rank adds no later batch to the step
   * @param sendsEarly as in {@link TrainingStep#add(Batch, long, boolean, boolean)}
   */
  private void add(
      List<ShareBatch> own,
      UnaryOperator<Batch> cut,
      Position position,
      boolean last,
      boolean sendsEarly) {
    List<Pass> passes =
        own.stream()
            .map(each -> new Pass(cut.apply(each.batch), position.seedFrom(each.seed)))
            .toList();
    if (passes.isEmpty()) {
      if (normalisesOverRanks) {
        step.addPaddingBatch(cut.apply(paddingBatch()), last);
      }
    } else if (step.replicas() > 1) {
      step.addTogether(passes, last, sendsEarly);
    } else {
      for (int i = 0; i < passes.size(); i++) {
        Pass pass = passes.get(i);
        step.add(pass.batch(), pass.seed(), last && i == passes.size() - 1, sendsEarly);
      }
    }
  }

  private StepResult update(IntSupplier request) {
    StepResult result = step.exchange(request.getAsInt());
    if (result.nonFinite().isEmpty()) {
      step.apply(result);
    }
    return result;
  }

  private Batch next(Batches batches) {
    fit.environment().throwIfCancelled();
    time.switchTo(Activity.INPUT);
    Batch batch = batches.next();
    time.switchTo(Activity.COMPUTE);
    return batch;
  }

  private Batch paddingBatch() {
    // One step is enough if lengths differ, since the batch is then padded to the longest sequence
    // of the round wherever that matters.
    IntUnaryOperator steps =
        tensor -> rows.totals().isRagged() ? 1 : rows.totals().mostSteps()[tensor];
    paddingBatch = paddingBatch == null ? Batch.zeros(rows.format(), 1, steps) : paddingBatch;
    return paddingBatch;
  }

  /** Returns the most steps that any share has in each tensor of its batch. It is collective. */
  private int[] mostSteps(List<ShareBatch> own) {
    int[] steps = own.isEmpty() ? paddingBatch().steps() : own.get(0).batch.steps();
    for (ShareBatch each : own) {
      int[] more = each.batch.steps();
      Arrays.setAll(steps, tensor -> Math.max(steps[tensor], more[tensor]));
    }
    time.switchTo(Activity.COMMUNICATION);
    communicator.allReduce(steps, ReduceOp.MAX);
    time.switchTo(Activity.COMPUTE);
    return steps;
  }

  @Override
  public void close() {
    if (paddingBatch != null) {
      paddingBatch.close();
    }
  }
}

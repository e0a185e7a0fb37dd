package io.jccl.dl4j;

import io.jccl.Communicator;
import io.jccl.dl4j.Progress.Count;
import io.jccl.dl4j.internal.sync.Lockstep;
import io.jccl.spark.internal.executor.TaskRank;
import java.util.concurrent.TimeUnit;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.BaseTrainingListener;

/** Adds up an epoch's steps, and has rank 0 tell the driver once a second and at its end. */
final class ProgressMeter extends BaseTrainingListener {
  private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final Communicator communicator;
  private final Lockstep lockstep;
  private final int epochs;
  private final int steps;
  private int epoch = 1;
  private int step;
  private long rows;
  private double lossSum;
  private long reportedAt = System.nanoTime();

  ProgressMeter(Communicator communicator, Lockstep lockstep, int epochs, int steps) {
    this.communicator = communicator;
    this.lockstep = lockstep;
    this.epochs = epochs;
    this.steps = steps;
  }

  @Override
  public void iterationDone(Model model, int iteration, int epochOfModel) {
    step++;
    rows += lockstep.rowsOfLastStep();
    lossSum += lockstep.rowsOfLastStep() * model.score();
    if (step < steps && System.nanoTime() - reportedAt > INTERVAL_NANOS) {
      report(0);
    }
  }

  /** Call it once the replicas have been found identical. */
  void endEpoch() {
    if (step != steps) {
      throw new IllegalStateException(
          "DL4J took %d steps on %d batches; truncated BPTT skips rows that are not sequences"
              .formatted(step, steps));
    }
    report(communicator.size());
    epoch++;
    step = 0;
    rows = 0;
    lossSum = 0;
  }

  private void report(int identicalReplicas) {
    reportedAt = System.nanoTime();
    if (communicator.rank() == 0) {
      TaskRank.current()
          .tellDriver(
              new Progress(
                  new Count(epoch, epochs),
                  new Count(step, steps),
                  rows,
                  lossSum / rows,
                  identicalReplicas,
                  communicator.describe()));
    }
  }
}

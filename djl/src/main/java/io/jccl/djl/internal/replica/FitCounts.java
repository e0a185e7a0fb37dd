package io.jccl.djl.internal.replica;

import io.jccl.training.internal.state.StepCounts;

/** Counts the steps and the epochs of one fit. A PyTorch network keeps no counts of its own. */
final class FitCounts implements StepCounts {
  private int iterations;
  private int epochs;

  @Override
  public int iterationCount() {
    return iterations;
  }

  @Override
  public int epochCount() {
    return epochs;
  }

  @Override
  public void setCounts(int iterations, int epochs) {
    this.iterations = iterations;
    this.epochs = epochs;
  }
}

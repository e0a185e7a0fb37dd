package io.jccl.training.internal.state;

/** The numbers of steps and of epochs that a model has been trained for, over all its fits. */
public interface StepCounts {
  int iterationCount();

  int epochCount();

  void setCounts(int iterations, int epochs);
}

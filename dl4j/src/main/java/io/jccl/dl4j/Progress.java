package io.jccl.dl4j;

import io.jccl.training.TrainingProgress;
import io.jccl.training.internal.report.FitProgress;
import java.util.Collections;
import java.util.Map;

/** How far a {@link Dl4jTrainer} has come. The loss is DL4J's score. */
public final class Progress implements TrainingProgress {
  private static final long serialVersionUID = 1;

  private final FitProgress progress;

  Progress(FitProgress progress) {
    this.progress = progress;
  }

  @Override
  public int epoch() {
    return progress.epoch();
  }

  @Override
  public int epochs() {
    return progress.epochs();
  }

  @Override
  public int step() {
    return progress.step();
  }

  @Override
  public int steps() {
    return progress.steps();
  }

  @Override
  public boolean endsEpoch() {
    return progress.endsEpoch();
  }

  @Override
  public long rows() {
    return progress.rows();
  }

  @Override
  public double loss() {
    return progress.loss();
  }

  @Override
  public Map<String, Double> validation() {
    return Collections.unmodifiableMap(progress.validation());
  }

  @Override
  public int restarts() {
    return progress.restarts();
  }

  @Override
  public int identicalReplicas() {
    return progress.identicalReplicas();
  }

  @Override
  public String connection() {
    return progress.connection();
  }

  @Override
  public String toString() {
    return progress.toString();
  }
}

package io.jccl.dl4j;

import io.jccl.training.internal.report.FitProgress;
import java.io.Serializable;
import java.util.Collections;
import java.util.Map;

/** How far a {@link Dl4jTrainer} has come. Figures are those of the epoch so far, on all ranks. */
public final class Progress implements Serializable {
  private static final long serialVersionUID = 1;

  private final FitProgress progress;

  Progress(FitProgress progress) {
    this.progress = progress;
  }

  /** Returns the number of this epoch, from 1 to {@link #epochs}. */
  public int epoch() {
    return progress.epoch();
  }

  public int epochs() {
    return progress.epochs();
  }

  /** Returns the steps done in this epoch, of {@link #steps}. */
  public int step() {
    return progress.step();
  }

  public int steps() {
    return progress.steps();
  }

  /** Returns true for exactly one report of each epoch, its last. */
  public boolean endsEpoch() {
    return progress.endsEpoch();
  }

  public long rows() {
    return progress.rows();
  }

  /** Returns DL4J's score, as a mean over the rows. */
  public double loss() {
    return progress.loss();
  }

  /**
   * Returns the figures on the validation rows at the end of an epoch, and otherwise none. They are
   * {@code loss}, and {@code accuracy} for classes or {@code rmse} and {@code mae} for targets.
   */
  public Map<String, Double> validation() {
    return Collections.unmodifiableMap(progress.validation());
  }

  /** Returns how often the ranks were restarted. After a restart, steps may be reported again. */
  public int restarts() {
    return progress.restarts();
  }

  /** Returns how many replicas were found identical at the end of an epoch, and otherwise 0. */
  public int identicalReplicas() {
    return progress.identicalReplicas();
  }

  /** Returns a line of text that names the transports and kernels that rank 0 uses. */
  public String connection() {
    return progress.connection();
  }

  @Override
  public String toString() {
    return progress.toString();
  }
}

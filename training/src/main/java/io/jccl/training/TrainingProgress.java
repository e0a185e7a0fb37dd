package io.jccl.training;

import java.io.Serializable;
import java.util.Map;

/**
 * How far a fit has come. Figures are those of the epoch so far, on all ranks. Only JCCL's own
 * classes may implement this interface.
 */
public interface TrainingProgress extends Serializable {
  /** Returns the number of this epoch, from 1 to {@link #epochs}. */
  int epoch();

  int epochs();

  /** Returns the steps done in this epoch, of {@link #steps}. */
  int step();

  int steps();

  /** Returns true for exactly one report of each epoch, its last. */
  boolean endsEpoch();

  long rows();

  /** Returns the loss, as a mean over the rows. */
  double loss();

  /**
   * Returns the figures on the validation rows at the end of an epoch, and otherwise none. They are
   * {@code loss}, and {@code accuracy} for classes or {@code rmse} and {@code mae} for targets.
   */
  Map<String, Double> validation();

  /** Returns how often the ranks were restarted. After a restart, steps may be reported again. */
  int restarts();

  /** Returns how many replicas were found identical at the end of an epoch, and otherwise 0. */
  int identicalReplicas();

  /** Returns a line of text that names the transports and kernels that rank 0 uses. */
  String connection();
}

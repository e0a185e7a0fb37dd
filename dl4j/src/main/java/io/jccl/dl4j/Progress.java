package io.jccl.dl4j;

import java.io.Serializable;
import java.util.Locale;

/** How far a {@link Dl4jTrainer} has come. Figures are those of the epoch so far, on all ranks. */
public final class Progress implements Serializable {
  private static final long serialVersionUID = 1;

  /** The {@code number}-th of a {@code total}. */
  record Count(int number, int total) implements Serializable {}

  private final Count epoch;
  private final Count step;
  private final long rows;
  private final double loss;
  private final int identicalReplicas;
  private final String connection;

  Progress(
      Count epoch, Count step, long rows, double loss, int identicalReplicas, String connection) {
    this.epoch = epoch;
    this.step = step;
    this.rows = rows;
    this.loss = loss;
    this.identicalReplicas = identicalReplicas;
    this.connection = connection;
  }

  /** From 1 to {@link #epochs}. */
  public int epoch() {
    return epoch.number();
  }

  public int epochs() {
    return epoch.total();
  }

  /** Steps done in this epoch, of {@link #steps}. */
  public int step() {
    return step.number();
  }

  public int steps() {
    return step.total();
  }

  /** True for exactly one report per epoch, its last. */
  public boolean endsEpoch() {
    return step.number() == step.total();
  }

  public long rows() {
    return rows;
  }

  /** DL4J's score, as a mean over the rows. */
  public double loss() {
    return loss;
  }

  /** At the end of an epoch, how many replicas were compared and found identical; else 0. */
  public int identicalReplicas() {
    return identicalReplicas;
  }

  /** A line for people on rank 0's transports and kernels. */
  public String connection() {
    return connection;
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "epoch %d/%d, step %d/%d: loss %.4f on %d rows",
        epoch(),
        epochs(),
        step(),
        steps(),
        loss,
        rows);
  }
}

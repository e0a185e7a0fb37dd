package io.jccl.dl4j;

import java.io.Serializable;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;

/** How far a {@link Dl4jTrainer} has come. Figures are those of the epoch so far, on all ranks. */
public final class Progress implements Serializable {
  private static final long serialVersionUID = 1;

  /** The {@code number}-th of a {@code total}. */
  record Count(int number, int total) implements Serializable {}

  private final Count epoch;
  private final Count step;
  private final long rows;
  private final double loss;
  private final Map<String, Double> validation;
  private final int identicalReplicas;
  private final int restarts;
  private final String connection;

  Progress(
      Count epoch,
      Count step,
      long rows,
      double loss,
      Map<String, Double> validation,
      int identicalReplicas,
      int restarts,
      String connection) {
    this.epoch = epoch;
    this.step = step;
    this.rows = rows;
    this.loss = loss;
    this.validation = Collections.unmodifiableMap(validation);
    this.identicalReplicas = identicalReplicas;
    this.restarts = restarts;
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

  /**
   * At the end of an epoch, the figures on the validation rows; else, or without those, none. They
   * are {@code loss}, and {@code accuracy} for classes or {@code rmse} and {@code mae} for targets.
   */
  public Map<String, Double> validation() {
    return validation;
  }

  /** How often the ranks have been started again. After a restart, steps may be reported anew. */
  public int restarts() {
    return restarts;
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
    var text =
        new StringBuilder(
            String.format(
                Locale.ROOT,
                "epoch %d/%d, step %d/%d: loss %.4f on %d rows",
                epoch(),
                epochs(),
                step(),
                steps(),
                loss,
                rows));
    validation.forEach(
        (name, value) ->
            text.append(String.format(Locale.ROOT, ", validation %s %.4f", name, value)));
    return text.toString();
  }
}

package io.jccl.dl4j.internal.train;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.data.Batches;
import io.jccl.dl4j.internal.data.Labels;
import io.jccl.dl4j.internal.data.Shard;
import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Scoring;
import io.jccl.dl4j.internal.train.Stopwatch.Activity;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Scores the validation rows. Each figure is a weighted mean over the rows of all ranks. */
public final class Validation {
  public static final String LOSS = "loss";

  private static final int LOSSES = 0;
  private static final int RIGHT = 1;
  private static final int SQUARED_ERRORS = 2;
  private static final int ERRORS = 3;

  private final Labels labels;
  private final Scoring scoring;
  private final int width;
  private final double[] sums = new double[4];

  private Validation(Labels labels, Scoring scoring) {
    this.scoring = scoring;
    this.labels = labels;
    width = labels.width();
  }

  /** Collective. */
  public static Map<String, Double> of(
      Network network, Shard shard, int batchSize, Communicator communicator, Stopwatch time) {
    var validation = new Validation(shard.layout().labels(), new Scoring(network));
    int passRows = Batches.passRows(batchSize, shard.layout());
    try (Batches batches = shard.batches(passRows, passRows, null, 0)) {
      while (batches.hasNext()) {
        TaskContext.get().killTaskIfInterrupted();
        time.switchTo(Activity.INPUT);
        Examples batch = batches.next();
        time.switchTo(Activity.COMPUTE);
        validation.add(batch, network);
      }
    }
    time.switchTo(Activity.COMMUNICATION);
    communicator.allReduce(validation.sums, ReduceOp.SUM);
    // The weights have a mean of 1, so they add up to the rows.
    return validation.means(shard.totals().rows());
  }

  private void add(Examples batch, Network network) {
    sums[LOSSES] += scoring.termOf(network.score(batch), batch.rows());
    double[] outputs = valuesOf(network.output(batch.features()));
    double[] wanted = valuesOf(batch.labels());
    double[] weights = batch.weights() == null ? null : valuesOf(batch.weights());
    for (int row = 0; row < batch.rows(); row++) {
      double weight = weights == null ? 1 : weights[row];
      switch (labels.meaning()) {
        case CLASS, DISTRIBUTION -> count(weight, largest(outputs, row) == largest(wanted, row));
        case SPARSE_CLASS -> count(weight, largest(outputs, row) == wanted[row]);
        case YES_OR_NO -> {
          for (int i = row * width; i < (row + 1) * width; i++) {
            count(weight / width, (outputs[i] > 0.5) == (wanted[i] > 0.5));
          }
        }
        case TARGET -> {
          for (int i = row * width; i < (row + 1) * width; i++) {
            double error = Math.abs(outputs[i] - wanted[i]);
            sums[SQUARED_ERRORS] += weight / width * error * error;
            sums[ERRORS] += weight / width * error;
          }
        }
        case OTHER -> {}
      }
    }
  }

  private void count(double weight, boolean right) {
    sums[RIGHT] += right ? weight : 0;
  }

  private int largest(double[] byClass, int row) {
    int first = row * labels.outputs();
    int best = 0;
    for (int i = 1; i < labels.outputs(); i++) {
      best = byClass[first + i] > byClass[first + best] ? i : best;
    }
    return best;
  }

  private static double[] valuesOf(INDArray array) {
    try (INDArray byRow = array.dup('c')) {
      return byRow.data().asDouble();
    }
  }

  private Map<String, Double> means(long rows) {
    Map<String, Double> means = new LinkedHashMap<>();
    means.put(LOSS, scoring.scoreOf(sums[LOSSES], (double) rows));
    if (labels.meaning() == Labels.Meaning.TARGET) {
      means.put("rmse", Math.sqrt(sums[SQUARED_ERRORS] / rows));
      means.put("mae", sums[ERRORS] / rows);
    } else if (labels.meaning() != Labels.Meaning.OTHER) {
      means.put("accuracy", sums[RIGHT] / rows);
    }
    return means;
  }
}

package io.jccl.training.internal.loop;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.Replica.BatchOutputs;
import io.jccl.training.internal.report.EpochSummary;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.BatchTensor;
import io.jccl.training.internal.rows.Batches;
import io.jccl.training.internal.rows.LabelFormat;
import io.jccl.training.internal.rows.LabelKind;
import io.jccl.training.internal.rows.LocalRows;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.step.Stopwatch;
import io.jccl.training.internal.step.Stopwatch.Activity;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Scores the validation rows. Each figure is a weighted mean over the rows of all ranks, or over
 * the steps of their sequences for a label that has one for each step.
 */
final class Validation {
  private static final int CORRECT = 0;
  private static final int SQUARED_ERRORS = 1;
  private static final int ERRORS = 2;
  private static final int WEIGHT = 3;
  private static final int SUMS_PER_LABEL = 4;

  private final List<LabelFormat> labels;
  private final Replica replica;

  /** This holds the sums of one label after another, and then the sum of the losses. */
  private final double[] sums;

  private Validation(RowFormat format, Replica replica) {
    this.replica = replica;
    labels = format.labels();
    sums = new double[labels.size() * SUMS_PER_LABEL + 1];
  }

  /** Returns the figures by name. Every rank must call this. */
  static Map<String, Double> of(
      RankTraining fit,
      Replica replica,
      LocalRows rows,
      Communicator communicator,
      Stopwatch time) {
    var validation = new Validation(rows.format(), replica);
    int batchRows = rows.microBatchRows(fit.plan().batchSize());
    try (Batches batches =
        rows.batches(new Batches.Sizes(batchRows, batchRows, 1), share -> null, 0)) {
      while (batches.hasNext()) {
        fit.environment().throwIfCancelled();
        time.switchTo(Activity.INPUT);
        Batch batch = batches.next();
        time.switchTo(Activity.COMPUTE);
        validation.add(batch);
      }
    }
    time.switchTo(Activity.COMMUNICATION);
    communicator.allReduce(validation.sums, ReduceOp.SUM);
    // The rows' sample weights are scaled to a mean of 1, so their sum is the number of rows.
    return validation.means(rows.totals().rows());
  }

  private void add(Batch batch) {
    BatchOutputs result = replica.evaluate(batch);
    sums[sums.length - 1] += result.lossTerm();
    double[] weights = batch.weights();
    for (int label = 0; label < labels.size(); label++) {
      BatchTensor expected = batch.labels().get(label);
      OutputTensor found = result.outputs().get(label);
      for (int row = 0; row < batch.rows(); row++) {
        for (int step = 0; step < expected.steps(); step++) {
          if (expected.has(row, step)) {
            add(
                label,
                found.valuesAt(row, step, labels.get(label).outputs()),
                expected.valuesAt(row, step),
                weights == null ? 1 : weights[row]);
          }
        }
      }
    }
  }

  private void add(int label, double[] outputs, double[] expected, double weight) {
    int at = label * SUMS_PER_LABEL;
    double ofValue = weight / expected.length;
    sums[at + WEIGHT] += weight;
    switch (labels.get(label).kind()) {
      case CLASS, DISTRIBUTION ->
          sums[at + CORRECT] += largest(outputs) == largest(expected) ? weight : 0;
      case SPARSE_CLASS -> sums[at + CORRECT] += largest(outputs) == expected[0] ? weight : 0;
      case YES_OR_NO -> {
        for (int i = 0; i < expected.length; i++) {
          sums[at + CORRECT] += (outputs[i] > 0.5) == (expected[i] > 0.5) ? ofValue : 0;
        }
      }
      case TARGET -> {
        for (int i = 0; i < expected.length; i++) {
          double error = Math.abs(outputs[i] - expected[i]);
          sums[at + SQUARED_ERRORS] += ofValue * error * error;
          sums[at + ERRORS] += ofValue * error;
        }
      }
      case OTHER -> {}
    }
  }

  private static int largest(double[] byClass) {
    int best = 0;
    for (int i = 1; i < byClass.length; i++) {
      best = byClass[i] > byClass[best] ? i : best;
    }
    return best;
  }

  /** Returns the figures by name. With several labels, a figure's name begins with its label's. */
  private Map<String, Double> means(long rows) {
    Map<String, Double> means = new LinkedHashMap<>();
    means.put(EpochSummary.LOSS, replica.lossOf(sums[sums.length - 1], (double) rows));
    for (int i = 0; i < labels.size(); i++) {
      LabelFormat label = labels.get(i);
      String prefix = labels.size() == 1 ? "" : label.tensor().name() + " ";
      int at = i * SUMS_PER_LABEL;
      double weight = sums[at + WEIGHT];
      if (label.kind() == LabelKind.TARGET) {
        means.put(prefix + "rmse", Math.sqrt(sums[at + SQUARED_ERRORS] / weight));
        means.put(prefix + "mae", sums[at + ERRORS] / weight);
      } else if (label.kind() != LabelKind.OTHER) {
        means.put(prefix + "accuracy", sums[at + CORRECT] / weight);
      }
    }
    return means;
  }
}

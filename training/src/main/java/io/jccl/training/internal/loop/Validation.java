package io.jccl.training.internal.loop;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.training.internal.model.Replica;
import io.jccl.training.internal.model.Replica.BatchOutputs;
import io.jccl.training.internal.report.EpochSummary;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.Batches;
import io.jccl.training.internal.rows.LabelKind;
import io.jccl.training.internal.rows.LocalRows;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.step.Stopwatch;
import io.jccl.training.internal.step.Stopwatch.Activity;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Scores the validation rows. Each figure is a weighted mean over the rows of all ranks. */
final class Validation {

  private static final int LOSSES = 0;
  private static final int CORRECT = 1;
  private static final int SQUARED_ERRORS = 2;
  private static final int ERRORS = 3;

  private final RowFormat format;
  private final Replica replica;
  private final int width;
  private final double[] sums = new double[4];

  private Validation(RowFormat format, Replica replica) {
    this.replica = replica;
    this.format = format;
    width = format.labels().width();
  }

  /** Returns the figures by name. Every rank must call this. */
  static Map<String, Double> of(
      RankTraining fit,
      Replica replica,
      LocalRows rows,
      Communicator communicator,
      Stopwatch time) {
    var validation = new Validation(rows.format(), replica);
    int batchRows = Batches.microBatchRows(fit.plan().batchSize(), rows.format());
    try (Batches batches = rows.batches(replica::newBatch, batchRows, batchRows, null, 0)) {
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
    sums[LOSSES] += result.lossTerm();
    double[] outputs = result.outputs();
    ByteBuffer labelBytes = batch.labelBytes();
    double[] labels = new double[batch.rows() * width];
    Arrays.setAll(labels, i -> format.labels().get(labelBytes, i));
    ByteBuffer weights = batch.weightBytes();
    for (int row = 0; row < batch.rows(); row++) {
      double weight = weights == null ? 1 : format.input().packing().get(weights, row);
      switch (format.labelKind()) {
        case CLASS, DISTRIBUTION -> count(weight, largest(outputs, row) == largest(labels, row));
        case SPARSE_CLASS -> count(weight, largest(outputs, row) == labels[row]);
        case YES_OR_NO -> {
          for (int i = row * width; i < (row + 1) * width; i++) {
            count(weight / width, (outputs[i] > 0.5) == (labels[i] > 0.5));
          }
        }
        case TARGET -> {
          for (int i = row * width; i < (row + 1) * width; i++) {
            double error = Math.abs(outputs[i] - labels[i]);
            sums[SQUARED_ERRORS] += weight / width * error * error;
            sums[ERRORS] += weight / width * error;
          }
        }
        case OTHER -> {}
      }
    }
  }

  private void count(double weight, boolean correct) {
    sums[CORRECT] += correct ? weight : 0;
  }

  private int largest(double[] byClass, int row) {
    int first = row * format.outputs();
    int best = 0;
    for (int i = 1; i < format.outputs(); i++) {
      best = byClass[first + i] > byClass[first + best] ? i : best;
    }
    return best;
  }

  private Map<String, Double> means(long rows) {
    Map<String, Double> means = new LinkedHashMap<>();
    means.put(EpochSummary.LOSS, replica.lossOf(sums[LOSSES], (double) rows));
    if (format.labelKind() == LabelKind.TARGET) {
      means.put("rmse", Math.sqrt(sums[SQUARED_ERRORS] / rows));
      means.put("mae", sums[ERRORS] / rows);
    } else if (format.labelKind() != LabelKind.OTHER) {
      means.put("accuracy", sums[CORRECT] / rows);
    }
    return means;
  }
}

package io.jccl.ml.internal.rows;

import io.jccl.training.internal.rows.RowFormat;
import java.io.Serializable;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** The columns that make up a training row, and the format into which they are packed. */
record RowLayout(InputLayout input, Labels labels, @Nullable NumericColumn weight, RowFormat format)
    implements Serializable {
  RowLayout(InputLayout input, Labels labels, @Nullable NumericColumn weight) {
    this(
        input,
        labels,
        weight,
        new RowFormat(
            input.format(),
            labels.packing(),
            labels.kind(),
            labels.outputs(),
            weight == null ? null : weight.toString()));
  }

  /** Checks a row, and returns it packed, after so many bytes that are left free. */
  byte[] pack(Row row, int freeBytes) {
    byte[] features = input.pack(row);
    byte[] label = labels.pack(row);
    double value = 1;
    if (weight != null) {
      value = weight.read(row, 1).scalar();
      weight.requireFits(value, labels.packing().type());
      if (value < 0) {
        throw weight.bad(value + ", but a weight may not be negative");
      }
    }
    return format.pack(freeBytes, value, features, label);
  }

  /**
   * Checks that the model accepts these labels and row weights, by computing the loss of a trial
   * row. Only the loss function knows which length of label it takes, and whether rows can be
   * weighted.
   */
  void requireTakenBy(ModelProbe model) {
    tryLoss(
        model,
        false,
        labels.column(),
        "labels of length %d, which the network with its %d outputs does not take: "
            .formatted(labels.length(), labels.outputs()));
    if (weight != null) {
      tryLoss(model, true, weight, "weights, which the network does not take: ");
    }
    model.tryTraining(format.input());
  }

  private void tryLoss(ModelProbe model, boolean weighted, NumericColumn column, String found) {
    try {
      model.tryLoss(format, weighted);
    } catch (RuntimeException e) {
      IllegalArgumentException refusal = column.bad(found + e.getMessage());
      refusal.initCause(e);
      throw refusal;
    }
  }
}

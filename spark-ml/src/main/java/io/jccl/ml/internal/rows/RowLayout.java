package io.jccl.ml.internal.rows;

import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.LabelKind;
import io.jccl.training.internal.rows.RowFormat;
import io.jccl.training.internal.rows.TensorFormat.PackedTensor;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** The columns that make up a training row, and the format into which they are packed. */
record RowLayout(
    InputLayout input, List<Labels> labels, @Nullable NumericColumn weight, RowFormat format)
    implements Serializable {
  RowLayout(InputLayout input, List<Labels> labels, @Nullable NumericColumn weight) {
    this(
        input,
        labels,
        weight,
        new RowFormat(
            input.format().inputs(),
            labels.stream().map(Labels::format).toList(),
            weight == null ? null : weight.toString()));
  }

  /**
   * Checks a row, and returns it packed in an array whose first {@code freeBytes} are left to the
   * caller.
   */
  byte[] pack(Row row, int freeBytes) {
    List<PackedTensor> tensors = input.pack(row);
    for (Labels each : labels) {
      int of = each.stepsOf();
      tensors.add(
          of < 0
              ? each.pack(row, 1, "")
              : each.pack(row, tensors.get(of).steps(), input.columnOf(of).name()));
    }
    double value = 1;
    if (weight != null) {
      int[] single = new int[weight.depth()];
      Arrays.fill(single, 1);
      value = weight.read(row, single).values().scalar();
      weight.requireFits(value, format.labels().get(0).tensor().type());
      if (value < 0) {
        throw weight.bad(value + ", but a weight may not be negative");
      }
    }
    return format.pack(freeBytes, value, tensors);
  }

  /**
   * Checks that the model accepts these labels and row weights, by computing the loss of a trial
   * row. Only the loss function knows which length of label it takes, and whether rows can be
   * weighted.
   */
  void requireTakenBy(ModelProbe model) {
    Labels suspect =
        labels.stream()
            .filter(each -> each.format().kind() == LabelKind.OTHER)
            .findFirst()
            .orElse(labels.get(0));
    tryLoss(
        model,
        new RowFormat(format.inputs(), format.labels(), null),
        suspect.column(),
        "labels of length %s, which the network with its %d outputs does not take: "
            .formatted(NumericColumn.describe(suspect.shape()), suspect.format().outputs()));
    if (weight != null) {
      tryLoss(model, format, weight, "weights, which the network does not take: ");
    }
    try (Batch trial = zeros(format, 2)) {
      model.tryTraining(format, trial);
    }
  }

  private void tryLoss(ModelProbe model, RowFormat tried, NumericColumn column, String found) {
    try (Batch trial = zeros(tried, 1)) {
      model.tryLoss(tried, trial);
    } catch (RuntimeException e) {
      IllegalArgumentException refusal = column.bad(found + e.getMessage());
      refusal.initCause(e);
      throw refusal;
    }
  }

  private Batch zeros(RowFormat tried, int rows) {
    int inputs = format.inputs().size();
    return Batch.zeros(
        tried, rows, i -> input.firstLength(i < inputs ? i : labels.get(i - inputs).stepsOf()));
  }
}

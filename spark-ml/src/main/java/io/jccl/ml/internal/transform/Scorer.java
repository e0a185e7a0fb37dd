package io.jccl.ml.internal.transform;

import io.jccl.internal.settings.Settings;
import io.jccl.ml.internal.rows.Features;
import io.jccl.ml.internal.rows.InputLayout;
import io.jccl.ml.internal.rows.ModelProbe;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Runs a model on the values of a features column, for one thread at a time. */
final class Scorer {
  /** A batch may take this much off the heap, for its input and for every layer's output. */
  private static final long MAX_BATCH_BYTES = 32 << 20;

  private final ModelProbe model;
  private final String column;
  private final InputLayout layout;

  /**
   * Makes a scorer for values as long as the first one, which must have the length that the model
   * was trained on.
   *
   * @param shape as for {@link Features#of}
   */
  Scorer(ModelProbe model, StructField column, int[] shape, int features, @Nullable Object first) {
    this.model = model;
    this.column = column.name();
    layout =
        Features.of(new StructType().add(column), List.of(column.name()), shape)
            .layoutFor(rowOf(first), model);
    int found = layout.format().packing().width();
    if (found != features) {
      throw bad("%d values in a row, but the model takes %d".formatted(found, features));
    }
  }

  private static Row rowOf(@Nullable Object value) {
    return RowFactory.create(new Object[] {value});
  }

  /** Returns how many rows fit in {@link #MAX_BATCH_BYTES}, or 1 if a single row exceeds that. */
  int maxRows() {
    return (int) Math.max(1, MAX_BATCH_BYTES / model.bytesPerRow(layout.format()));
  }

  /** Returns the model's outputs for each value. */
  double[][] outputsFor(List<?> values) {
    List<Row> rows = values.stream().map(Scorer::rowOf).toList();
    double[][] outputs =
        model.outputs(layout.format(), rows.size(), batch -> layout.fill(rows, batch));
    if (!Arrays.stream(outputs).flatMapToDouble(Arrays::stream).allMatch(Double::isFinite)) {
      throw bad("a row that overflows in the network, so that its output is not finite");
    }
    return outputs;
  }

  private IllegalArgumentException bad(String found) {
    return new IllegalArgumentException("Column " + Settings.quote(column) + " holds " + found);
  }
}

package io.jccl.ml.internal.rows;

import static java.util.Objects.requireNonNull;

import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The feature columns that make up a model's input. Training and scoring both convert rows through
 * this class, so they convert them in the same way.
 */
public record Features(List<NumericColumn> columns, int[] shape) implements Serializable {

  /**
   * Checks the schema, and reads no data.
   *
   * @param shape the shape of one row's features, or empty to let the model suggest shapes
   */
  public static Features of(StructType schema, List<String> columns, int[] shape) {
    return new Features(
        columns.stream().map(name -> NumericColumn.of(schema, name)).toList(), shape);
  }

  /** Returns the column of this name, which the schema must have exactly once. */
  public static StructField fieldOf(StructType schema, String name) {
    return schema.apply(NumericColumn.indexOf(schema, name));
  }

  /** Returns the layout for rows whose columns are as long as those of this row. */
  public InputLayout layoutFor(Row row, ModelProbe model) {
    return layoutFor(lengthsIn(row), model);
  }

  int[] lengthsIn(Row row) {
    return columns.stream().mapToInt(column -> column.lengthIn(row)).toArray();
  }

  /** A model may keep no record of the shape that it takes, so each shape is tried on it. */
  InputLayout layoutFor(int[] lengths, ModelProbe model) {
    int width =
        IntStream.range(0, lengths.length)
            .map(i -> columns.get(i).requireNotNull(lengths[i]))
            .sum();
    String what =
        "the %d features of %s"
            .formatted(
                width, columns.stream().map(NumericColumn::name).map(Settings::quote).toList());
    if (shape.length > 0
        && IntStream.of(shape).asDoubleStream().reduce(1, (a, b) -> a * b) != width) {
      throw new IllegalArgumentException(
          "The input shape %s does not hold %s".formatted(Arrays.toString(shape), what));
    }
    IllegalArgumentException refusal = null;
    for (int[] candidate : shape.length > 0 ? List.of(shape) : model.likelyShapes(width)) {
      try {
        return InputLayout.of(columns, lengths, candidate, model);
      } catch (RuntimeException e) {
        refusal =
            new IllegalArgumentException(
                "The network does not take %s in the input shape %s: %s"
                    .formatted(what, Arrays.toString(candidate), e.getMessage()),
                e);
      }
    }
    throw requireNonNull(refusal);
  }
}

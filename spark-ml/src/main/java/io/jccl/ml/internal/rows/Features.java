package io.jccl.ml.internal.rows;

import io.jccl.ml.internal.rows.ModelProbe.InputData;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/**
 * The feature columns that make up a model's inputs. Training and scoring both convert rows through
 * this class, so they convert them in the same way.
 */
public record Features(ColumnNames names, List<NumericColumn> columns, int[] shape)
    implements Serializable {

  /**
   * Checks the schema, and reads no data.
   *
   * @param shape the shape of one row's features, or empty to let the model suggest shapes
   */
  public static Features of(StructType schema, ColumnNames names, int[] shape) {
    return new Features(
        names,
        names.columns().stream().map(name -> NumericColumn.of(schema, name)).toList(),
        shape);
  }

  /**
   * Returns the indices of the columns for each of the model's inputs, in the model's order. A
   * model with one input takes any number of columns, joined.
   *
   * @throws IllegalArgumentException if the columns do not fit the inputs
   */
  Map<String, List<Integer>> columnsByInput(ModelProbe model) {
    List<String> inputs = model.inputNames(columns.size());
    if (inputs.size() == 1 && names.tensorNames().isEmpty()) {
      return Map.of(inputs.get(0), IntStream.range(0, columns.size()).boxed().toList());
    }
    int[] indices = names.indicesFor(inputs, "input");
    if (inputs.size() > 1 && shape.length > 0) {
      throw new IllegalArgumentException(
          "inputShape is for a network with one input, but this has %d. Nested arrays bring their own shape."
              .formatted(inputs.size()));
    }
    Map<String, List<Integer>> byInput = new LinkedHashMap<>();
    for (int i = 0; i < indices.length; i++) {
      byInput.put(inputs.get(i), List.of(indices[i]));
    }
    return byInput;
  }

  /** Returns the layout for rows that are like this one. */
  public InputLayout layoutFor(Row row, ModelProbe model) {
    return layoutFor(columns.stream().map(column -> column.shapeIn(row)).toList(), model);
  }

  /** The shapes are those of the columns in one row. */
  InputLayout layoutFor(List<int[]> shapes, ModelProbe model) {
    List<LayoutSearch.Source> sources = new ArrayList<>();
    columnsByInput(model)
        .forEach(
            (input, indices) -> {
              List<NumericColumn> own = indices.stream().map(columns::get).toList();
              List<int[]> ownShapes =
                  indices.stream().map(i -> columns.get(i).requireNotNull(shapes.get(i))).toList();
              sources.add(new LayoutSearch.Source(input, own, ownShapes, dataOf(own, ownShapes)));
            });
    return new LayoutSearch(sources, model).run();
  }

  private InputData dataOf(List<NumericColumn> own, List<int[]> shapes) {
    int size = shapes.stream().mapToInt(NumericColumn::sizeOf).sum();
    boolean integers = own.stream().allMatch(NumericColumn::integers);
    if (shape.length > 0) {
      if (IntStream.of(shape).asDoubleStream().reduce(1, (a, b) -> a * b) != size) {
        throw new IllegalArgumentException(
            "The input shape %s does not hold the %d features of %s"
                .formatted(Arrays.toString(shape), size, ColumnNames.quote(names.columns())));
      }
      return new InputData(InputData.Source.GIVEN, shape, integers);
    }
    NumericColumn first = own.get(0);
    if (own.size() > 1 || (first.vector() && first.depth() == 1)) {
      return new InputData(InputData.Source.VECTOR, new int[] {size}, integers);
    }
    if (size == 0) {
      throw shapes.get(0)[0] == 0
          ? first.emptySequenceError()
          : first.bad("an array with an empty array in it");
    }
    return new InputData(
        first.depth() == 0 ? InputData.Source.NUMBER : InputData.Source.ARRAY,
        shapes.get(0),
        integers);
  }
}

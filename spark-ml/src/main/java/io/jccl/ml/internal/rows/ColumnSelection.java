package io.jccl.ml.internal.rows;

import io.jccl.training.internal.report.DataNames;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The columns to train on, by name.
 *
 * @param shape as for {@link Features#of}
 */
public record ColumnSelection(
    List<String> features, String label, @Nullable String weight, int[] shape)
    implements Serializable {

  /** Checks the schema, and keeps only these columns. It reads no data. */
  Dataset<Row> from(Dataset<Row> data) {
    List<String> names =
        Stream.concat(features.stream(), Stream.concat(Stream.of(label), Stream.ofNullable(weight)))
            .distinct()
            .toList();
    names.forEach(name -> NumericColumn.of(data.schema(), name));
    return data.select(names.stream().map(Schemas::column).toArray(Column[]::new));
  }

  /**
   * Works out the layout of all rows from the lengths of the first row's columns, and checks that
   * the model accepts that layout. The rows must come from {@link #from}.
   */
  RowLayout layoutOf(StructType schema, JavaRDD<Row> rows, ModelProbe model) {
    Features input = Features.of(schema, features, shape);
    NumericColumn target = NumericColumn.of(schema, label);
    List<int[]> first =
        rows.map(row -> ArrayUtils.add(input.lengthsIn(row), target.lengthIn(row))).take(1);
    if (first.isEmpty()) {
      throw new IllegalArgumentException("The DataFrame is empty: there is nothing to train on");
    }
    int[] lengths = first.get(0);
    InputLayout layout = input.layoutFor(Arrays.copyOf(lengths, features.size()), model);
    Labels labels =
        Labels.of(
            target, target.requireNotNull(lengths[features.size()]), layout, model.lossKind());
    var row =
        new RowLayout(layout, labels, weight == null ? null : NumericColumn.of(schema, weight));
    row.requireTakenBy(model);
    return row;
  }

  /**
   * Returns what the user calls the data. Where VectorAssembler and StringIndexer have left ML
   * attributes, those name the elements of a vector and the classes.
   */
  public DataNames namesIn(StructType schema) {
    return new DataNames(
        features.stream().map(schema::apply).flatMap(ColumnSelection::elementsOf).toList(),
        label,
        classesOf(schema.apply(label)));
  }

  private static Stream<String> elementsOf(StructField field) {
    if (field.dataType().equals(SQLDataTypes.VectorType())) {
      var attributes = AttributeGroup.fromStructField(field).attributes();
      if (attributes.isDefined()
          && Stream.of(attributes.get()).allMatch(a -> a.name().isDefined())) {
        return Stream.of(attributes.get()).map(attribute -> attribute.name().get());
      }
    }
    return Stream.of(field.name());
  }

  private static List<String> classesOf(StructField field) {
    return field.dataType().equals(DataTypes.DoubleType)
            && Attribute.fromStructField(field) instanceof NominalAttribute nominal
            && nominal.values().isDefined()
        ? List.of(nominal.values().get())
        : List.of();
  }
}

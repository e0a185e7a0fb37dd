package io.jccl.dl4j.internal.data;

import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;

/**
 * The columns to train on. {@link #select} makes each an array of doubles, with the label last.
 *
 * @param scalarLabel whether the label is one number, which may stand for a class
 */
public record Columns(List<String> features, String label, boolean scalarLabel)
    implements Serializable {

  /** Checks the schema; reads no data. */
  public static Columns of(Dataset<Row> data, List<String> features, String label) {
    return new Columns(features, label, isNumber(typeOf(data, label)));
  }

  public Dataset<Row> select(Dataset<Row> data) {
    return data.select(
        Stream.concat(features.stream(), Stream.of(label))
            .map(name -> asDoubles(data, name))
            .toArray(Column[]::new));
  }

  private static Column asDoubles(Dataset<Row> data, String name) {
    DataType type = typeOf(data, name);
    Column column = data.col('`' + name.replace("`", "``") + '`');
    if (isNumber(type)) {
      return functions.array(column.cast(DataTypes.DoubleType));
    }
    if (type instanceof ArrayType array && isNumber(array.elementType())) {
      return column.cast(DataTypes.createArrayType(DataTypes.DoubleType));
    }
    if (type.simpleString().equals("vector")) {
      return functions.when(
          column.isNotNull(), org.apache.spark.ml.functions.vector_to_array(column, "float64"));
    }
    throw new IllegalArgumentException(
        "Column %s holds %s; expected numbers, arrays of numbers or vectors"
            .formatted(Settings.quote(name), type.simpleString()));
  }

  private static boolean isNumber(DataType type) {
    return type instanceof NumericType || type instanceof BooleanType;
  }

  private static DataType typeOf(Dataset<Row> data, String name) {
    List<String> present = Arrays.asList(data.columns());
    if (!present.contains(name)) {
      throw new IllegalArgumentException(
          "The DataFrame has no column %s; it has %s"
              .formatted(Settings.quote(name), present.stream().map(Settings::quote).toList()));
    }
    return data.schema().apply(name).dataType();
  }
}

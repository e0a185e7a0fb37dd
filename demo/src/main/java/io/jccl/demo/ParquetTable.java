package io.jccl.demo;

import io.jccl.internal.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;

/** Reads a Parquet file or folder. An array or a vector becomes a column for each element. */
final class ParquetTable {
  private static final byte[] MAGIC = "PAR1".getBytes(StandardCharsets.US_ASCII);

  /** pandas saves a frame's row numbers under this name. */
  private static final String PANDAS_INDEX = "__index_level_0__";

  private ParquetTable() {}

  static boolean isAt(Path path) throws IOException {
    try (Stream<Path> all = Files.walk(path, FileVisitOption.FOLLOW_LINKS)) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        try (InputStream in = Files.newInputStream(file)) {
          if (Arrays.equals(in.readNBytes(MAGIC.length), MAGIC)) {
            return true;
          }
        }
      }
      return false;
    }
  }

  static Table read(SparkSession spark, String path) {
    Dataset<Row> data = spark.read().parquet(path).drop(PANDAS_INDEX).coalesce(1);
    StructField[] fields = data.schema().fields();
    Arrays.stream(fields).forEach(ParquetTable::requireUsable);
    List<String> names = new ArrayList<>();
    int[] lengths = new int[fields.length];
    List<Row> first = data.takeAsList(1);
    for (int column = 0; column < fields.length; column++) {
      String name = Table.clean(fields[column].name());
      lengths[column] = first.isEmpty() ? 1 : valuesOf(first.get(0), column).size();
      for (int i = 0; i < lengths[column]; i++) {
        names.add(lengths[column] == 1 ? name : "%s[%d]".formatted(name, i));
      }
    }
    return new Table(names, data.javaRDD().map(row -> cellsOf(row, lengths)), false);
  }

  private static void requireUsable(StructField field) {
    DataType type =
        field.dataType() instanceof ArrayType array ? array.elementType() : field.dataType();
    if (!(type instanceof NumericType
        || type.equals(DataTypes.BooleanType)
        || type.equals(DataTypes.StringType)
        || field.dataType().equals(SQLDataTypes.VectorType()))) {
      throw new BadTableException(
          "column %s holds %s. Remove it, or turn it into numbers or text.",
          Settings.quote(field.name()), field.dataType().simpleString());
    }
  }

  private static String[] cellsOf(Row row, int[] lengths) {
    List<String> cells = new ArrayList<>();
    for (int column = 0; column < lengths.length; column++) {
      List<?> values = valuesOf(row, column);
      if (values.size() != lengths[column]) {
        throw new BadTableException(
            "column %s is null in some rows, or differs in length. Fill or remove those rows.",
            Settings.quote(row.schema().fieldNames()[column]));
      }
      values.forEach(value -> cells.add(Table.clean(Objects.toString(value, ""))));
    }
    return cells.toArray(String[]::new);
  }

  private static List<?> valuesOf(Row row, int column) {
    if (row.isNullAt(column)) {
      return List.of("");
    }
    if (row.get(column) instanceof Vector vector) {
      return Arrays.stream(vector.toArray()).boxed().toList();
    }
    boolean isArray = row.schema().fields()[column].dataType() instanceof ArrayType;
    return isArray ? row.getList(column) : List.of(row.get(column));
  }
}

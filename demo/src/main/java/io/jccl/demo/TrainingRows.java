package io.jccl.demo;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.feature.OneHotEncoder;
import org.apache.spark.ml.feature.StandardScaler;
import org.apache.spark.ml.feature.StringIndexerModel;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * A user's file as rows that a classifier can learn from. Spark's ML stages scale the numbers and
 * one-hot encode the text.
 *
 * @param rows the columns {@code features}, {@code label} and {@code heldOut}
 * @param inputs a name for each element of the features
 */
record TrainingRows(Dataset<Row> rows, List<String> inputs, List<String> classes) {
  private static final int HOLD_OUT_ONE_IN = 5;

  /**
   * Reads the whole file, so that every fault in it is found before training starts.
   *
   * @param notes is told of whatever is left out, or looks like a typing error
   */
  static TrainingRows read(SparkSession spark, Path file, String label, Consumer<String> notes)
      throws IOException {
    boolean parquet = ParquetTable.isAt(file);
    Table table;
    TableStats stats;
    try {
      String path = file.toString();
      table = parquet ? ParquetTable.read(spark, path) : CsvTable.read(spark, path, label, notes);
      stats = TableStats.of(spark, table);
    } catch (Exception e) {
      // Spark wraps what its tasks throw, and throws checked exceptions undeclared.
      Throwable cause = ExceptionUtils.getRootCause(e);
      throw cause instanceof BadTableException refusal
          ? refusal
          : new BadTableException(
              "Spark cannot read the file as %s: %s",
              parquet ? "Parquet" : "CSV", String.valueOf(cause.getMessage()));
    }
    var schema = new TableSchema(table.names(), stats, label, table.commaMayBeDecimal(), notes);
    List<String> inputs = schema.inputs();
    Attribute[] attributes =
        inputs.stream().map(NumericAttribute.defaultAttr()::withName).toArray(Attribute[]::new);
    Dataset<Row> rows =
        encode(parse(spark, table, schema).cache(), schema)
            .withMetadata("features", new AttributeGroup("features", attributes).toMetadata());
    return new TrainingRows(rows.select("features", "label", "heldOut"), inputs, schema.classes);
  }

  /**
   * Holds out one row of every five. Which of the five it is varies, since a file may list its
   * classes in a repeating order, and a fixed position would then hold out only some of them.
   */
  static boolean isHeldOut(long index) {
    return new SplittableRandom(index / HOLD_OUT_ONE_IN).nextInt(HOLD_OUT_ONE_IN)
        == index % HOLD_OUT_ONE_IN;
  }

  /** The numbers go into one vector, since Spark is slow to plan for thousands of columns. */
  private static Dataset<Row> parse(SparkSession spark, Table table, TableSchema schema) {
    var label = NominalAttribute.defaultAttr().withName("label");
    StructType type =
        new StructType()
            .add("numbers", SQLDataTypes.VectorType())
            .add(label.withValues(schema.classes.toArray(String[]::new)).toStructField())
            .add("heldOut", DataTypes.BooleanType);
    for (String name : columnNames("text", schema)) {
      type = type.add(name, DataTypes.StringType);
    }
    return spark.createDataFrame(
        table.rows().zipWithIndex().map(row -> parse(row._1(), row._2(), schema)), type);
  }

  private static Row parse(String[] cells, long index, TableSchema schema) {
    List<Object> values =
        new ArrayList<>(
            List.of(
                Vectors.dense(schema.numbersOf(cells)), schema.classOf(cells), isHeldOut(index)));
    schema.textColumns.keySet().forEach(column -> values.add(cells[column]));
    return RowFactory.create(values.toArray());
  }

  private static Dataset<Row> encode(Dataset<Row> rows, TableSchema schema) {
    List<String> parts = new ArrayList<>();
    if (!schema.numberColumns.isEmpty()) {
      var scaler = new StandardScaler().setInputCol("numbers").setOutputCol("scaled");
      rows = scaler.setWithMean(true).fit(rows.where("not heldOut")).transform(rows);
      parts.add("scaled");
    }
    if (!schema.textColumns.isEmpty()) {
      String[] indices = columnNames("index", schema);
      String[] oneHots = columnNames("oneHot", schema);
      rows =
          new StringIndexerModel(schema.textColumns.values().toArray(String[][]::new))
              .setInputCols(columnNames("text", schema))
              .setOutputCols(indices)
              .transform(rows);
      var encoder = new OneHotEncoder().setInputCols(indices).setOutputCols(oneHots);
      rows = encoder.setDropLast(false).fit(rows).transform(rows);
      parts.addAll(Arrays.asList(oneHots));
    }
    return new VectorAssembler()
        .setInputCols(parts.toArray(String[]::new))
        .setOutputCol("features")
        .transform(rows);
  }

  /** Names a column for each text column. Spark would misread the dots in a user's own names. */
  private static String[] columnNames(String prefix, TableSchema schema) {
    return IntStream.range(0, schema.textColumns.size())
        .mapToObj(i -> prefix + i)
        .toArray(String[]::new);
  }
}

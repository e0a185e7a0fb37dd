package io.jccl.examples.table;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.DoubleStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * A user's file as rows to learn from.
 *
 * @param rows {@code features}, {@code label} and {@code heldOut}, with names in the ML attributes
 */
record Examples(Dataset<Row> rows, List<String> inputs, List<String> classes, long trainingRows) {

  /**
   * Reads the whole file once, so every fault of it is found here.
   *
   * @param notes is told of whatever is left out, or looks like a slip
   */
  static Examples read(SparkSession spark, Path file, String label, Consumer<String> notes)
      throws IOException {
    boolean parquet = ParquetTable.isAt(file);
    Table table;
    Survey survey;
    try {
      String path = file.toString();
      table = parquet ? ParquetTable.read(spark, path) : CsvTable.read(spark, path, label, notes);
      survey = Survey.of(spark, table);
    } catch (Exception e) {
      // Spark wraps what its tasks throw, and throws checked exceptions undeclared.
      Throwable cause = ExceptionUtils.getRootCause(e);
      throw cause instanceof BadTableException refusal
          ? refusal
          : new BadTableException(
              "Spark cannot read the file as %s: %s",
              parquet ? "Parquet" : "CSV", String.valueOf(cause.getMessage()));
    }
    var meaning =
        new Interpretation(table.names(), survey, label, table.commaMayBeDecimal(), notes);
    List<String> inputs = meaning.features.stream().flatMap(f -> f.inputs().stream()).toList();
    JavaRDD<Row> rows = encode(table.rows(), meaning.features, meaning.label, meaning.classOfCell);
    return new Examples(
        spark.createDataFrame(rows, schemaOf(inputs, meaning.classes)),
        inputs,
        meaning.classes,
        survey.rows - survey.heldOutRows);
  }

  private static JavaRDD<Row> encode(
      JavaRDD<String[]> rows, List<Encoding> features, int label, Map<String, Integer> classes) {
    return rows.zipWithIndex()
        .map(
            numbered -> {
              String[] cells = numbered._1();
              DoubleStream.Builder inputs = DoubleStream.builder();
              features.forEach(feature -> feature.encode(cells[feature.column()], inputs));
              return RowFactory.create(
                  Vectors.dense(inputs.build().toArray()),
                  Objects.requireNonNull(classes.get(cells[label])).doubleValue(),
                  Survey.isHeldOut(numbered._2()));
            });
  }

  private static StructType schemaOf(List<String> inputs, List<String> classes) {
    Attribute[] attributes =
        inputs.stream().map(NumericAttribute.defaultAttr()::withName).toArray(Attribute[]::new);
    return new StructType()
        .add(new AttributeGroup("features", attributes).toStructField())
        .add(
            NominalAttribute.defaultAttr()
                .withName("label")
                .withValues(classes.toArray(String[]::new))
                .toStructField())
        .add("heldOut", DataTypes.BooleanType);
  }
}

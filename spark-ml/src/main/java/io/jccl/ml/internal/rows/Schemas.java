package io.jccl.ml.internal.rows;

import io.jccl.internal.settings.Settings;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.classification.ProbabilisticClassifierParams;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Checks and extends schemas. A name is always a whole column's, even with a dot in it. */
public final class Schemas {
  private Schemas() {}

  public static Column column(String name) {
    return functions.col('`' + name.replace("`", "``") + '`');
  }

  public static StructType withNumber(StructType schema, String name) {
    return with(schema, name, n -> NumericAttribute.defaultAttr().withName(n).toStructField());
  }

  /** Adds a classifier's columns, with the attributes that Spark's own classifiers give theirs. */
  public static StructType withClasses(
      StructType schema, ProbabilisticClassifierParams columns, OptionalInt classes) {
    Function<String, StructField> vector =
        name ->
            (classes.isPresent()
                    ? new AttributeGroup(name, classes.getAsInt())
                    : new AttributeGroup(name))
                .toStructField();
    NominalAttribute any = NominalAttribute.defaultAttr();
    NominalAttribute prediction = classes.isPresent() ? any.withNumValues(classes.getAsInt()) : any;
    StructType scored =
        with(
            with(schema, columns.getRawPredictionCol(), vector),
            columns.getProbabilityCol(),
            vector);
    return with(
        scored, columns.getPredictionCol(), name -> prediction.withName(name).toStructField());
  }

  /** An empty name turns an output off, as everywhere in Spark ML. */
  private static StructType with(
      StructType schema, String name, Function<String, StructField> field) {
    if (name.isEmpty()) {
      return schema;
    }
    if (Stream.of(schema.fieldNames()).anyMatch(name::equalsIgnoreCase)) {
      throw new IllegalArgumentException(
          "The output column %s already exists. Drop it, or set another name."
              .formatted(Settings.quote(name)));
    }
    return schema.add(field.apply(name));
  }
}

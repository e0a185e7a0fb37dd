package io.jccl.ml.internal.rows;

import io.jccl.internal.settings.Settings;
import java.util.List;
import java.util.stream.Stream;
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

  /** Returns the column of this name, which the schema must have exactly once. */
  public static StructField fieldOf(StructType schema, String name) {
    return schema.apply(indexOf(schema, name));
  }

  static int indexOf(StructType schema, String name) {
    List<String> present = List.of(schema.fieldNames());
    int index = present.indexOf(name);
    if (index < 0) {
      throw new IllegalArgumentException(
          "The DataFrame has no column %s; it has %s"
              .formatted(Settings.quote(name), ColumnNames.quote(present)));
    }
    if (index != present.lastIndexOf(name)) {
      throw new IllegalArgumentException(
          "Column %s is ambiguous, as the DataFrame has it twice; rename one"
              .formatted(Settings.quote(name)));
    }
    return index;
  }

  /** Appends a column, and throws if the schema already has one of that name. */
  public static StructType with(StructType schema, StructField field) {
    if (Stream.of(schema.fieldNames()).anyMatch(field.name()::equalsIgnoreCase)) {
      throw new IllegalArgumentException(
          "The output column %s already exists. Drop it, or set another name."
              .formatted(Settings.quote(field.name())));
    }
    return schema.add(field);
  }
}

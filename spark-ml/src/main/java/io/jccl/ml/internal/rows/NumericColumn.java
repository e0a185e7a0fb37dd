package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.internal.settings.Settings;
import io.jccl.training.internal.rows.RowValues;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.List;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A column of numbers, arrays of numbers or vectors, each of which is read as a vector.
 *
 * @param scalar whether the column holds single numbers
 * @param decimal whether its numbers are decimals
 */
record NumericColumn(String name, int index, boolean scalar, boolean decimal)
    implements Serializable {
  /** This stands for the length of a null. */
  private static final int NONE = -1;

  private static final double MAX_FLOAT16 = 65_504;

  static int indexOf(StructType schema, String name) {
    List<String> present = List.of(schema.fieldNames());
    int index = present.indexOf(name);
    if (index < 0) {
      throw new IllegalArgumentException(
          "The DataFrame has no column %s; it has %s"
              .formatted(Settings.quote(name), present.stream().map(Settings::quote).toList()));
    }
    if (index != present.lastIndexOf(name)) {
      throw new NumericColumn(name, index, false, false)
          .bad("two meanings, as the DataFrame has it twice; rename one");
    }
    return index;
  }

  static NumericColumn of(StructType schema, String name) {
    int index = indexOf(schema, name);
    DataType type = schema.apply(index).dataType();
    DataType element = type instanceof ArrayType array ? array.elementType() : type;
    var column = new NumericColumn(name, index, isNumber(type), element instanceof DecimalType);
    if (!isNumber(element) && !type.simpleString().equals("vector")) {
      throw column.bad(type.simpleString() + "; expected numbers, arrays of numbers or vectors");
    }
    return column;
  }

  private static boolean isNumber(DataType type) {
    return type instanceof NumericType || type instanceof BooleanType;
  }

  /**
   * Returns the length of the row's value. This runs in a task, so it does not throw for a null:
   * the driver passes the result to {@link #requireNotNull}.
   */
  int lengthIn(Row row) {
    Vector vector = vectorIn(row);
    return vector == null ? NONE : vector.size();
  }

  int requireNotNull(int length) {
    if (length == NONE) {
      throw missingValueError(null);
    }
    return length;
  }

  /** Returns the row's values, and refuses them unless they are so many and all finite. */
  RowValues read(Row row, int length) {
    Vector vector = vectorIn(row);
    if (vector == null) {
      throw missingValueError(null);
    }
    if (vector.size() != length) {
      throw bad("rows of %d and of %d values".formatted(length, vector.size()));
    }
    RowValues values =
        vector instanceof SparseVector sparse
            ? new RowValues(length, sparse.indices(), sparse.values())
            : RowValues.dense(vector.toArray());
    for (double value : values.values()) {
      if (!Double.isFinite(value)) {
        throw missingValueError(value);
      }
    }
    return values;
  }

  /** Refuses a value that would become an infinity in the type. */
  void requireFits(double value, ElementType type) {
    if (type == ElementType.FLOAT16 && Math.abs(value) > MAX_FLOAT16) {
      throw bad(value + ", which is too large for float16");
    }
    if (type != ElementType.FLOAT64 && !Float.isFinite((float) value)) {
      throw bad(value + ", which is too large for float32");
    }
  }

  /**
   * Returns the row's value at a position if it is a decimal with a fractional part, and otherwise
   * null. Converting the decimal to a double could round that fraction away.
   */
  @Nullable BigDecimal fractionalDecimalAt(Row row, int position) {
    if (!decimal) {
      return null;
    }
    BigDecimal value =
        scalar ? row.getDecimal(index) : row.<BigDecimal>getList(index).get(position);
    return value.stripTrailingZeros().scale() > 0 ? value : null;
  }

  /** Returns null for a null, and for an array that holds one. */
  private @Nullable Vector vectorIn(Row row) {
    Object value = row.get(index);
    if (value == null || value instanceof Vector) {
      return (Vector) value;
    }
    if (value instanceof org.apache.spark.mllib.linalg.Vector old) {
      return old.asML();
    }
    List<?> elements =
        value instanceof Number || value instanceof Boolean ? List.of(value) : row.getList(index);
    double[] values = new double[elements.size()];
    int next = 0;
    for (Object element : elements) {
      if (element == null) {
        return null;
      }
      values[next++] =
          element instanceof Boolean flag ? (flag ? 1 : 0) : ((Number) element).doubleValue();
    }
    return new DenseVector(values);
  }

  private IllegalArgumentException missingValueError(@Nullable Double value) {
    return bad(value + "; drop or fill such rows first");
  }

  IllegalArgumentException bad(String found) {
    return new IllegalArgumentException(this + " holds " + found);
  }

  @Override
  public String toString() {
    return "Column " + Settings.quote(name);
  }
}

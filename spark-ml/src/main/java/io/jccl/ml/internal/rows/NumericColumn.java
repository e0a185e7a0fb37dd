package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.internal.settings.Settings;
import io.jccl.training.internal.rows.RowValues;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.DoubleBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.collection.JavaConverters;

/**
 * A column of numbers, of vectors, or of arrays of those to any depth. Each value is read as a
 * tensor.
 *
 * @param depth the tensor's number of dimensions, of which a vector is one
 * @param vector whether the innermost values are vectors
 * @param integers whether the type holds only whole numbers
 */
public record NumericColumn(String name, int index, int depth, boolean vector, boolean integers)
    implements Serializable {
  /** A shape of only this size stands for a value that is null, or whose first element is. */
  private static final int NONE = -1;

  private static final double MAX_FLOAT16 = 65_504;

  /**
   * One row's tensor.
   *
   * @param fractions holds the decimals that have a fractional part, by their positions. Converting
   *     one to a double could round that part away
   */
  record ColumnValue(int[] shape, RowValues values, Map<Integer, BigDecimal> fractions) {
    /**
     * Returns null if the stored value with this index is in the range, and else the value for an
     * error to show.
     */
    @Nullable Number outside(IdRange range, int stored) {
      BigDecimal fraction = fractions.isEmpty() ? null : fractions.get(stored);
      if (fraction != null) {
        return fraction;
      }
      return range.holds(values.values()[stored]) ? null : Double.valueOf(values.values()[stored]);
    }
  }

  public static NumericColumn of(StructType schema, String name) {
    int index = Schemas.indexOf(schema, name);
    DataType type = schema.apply(index).dataType();
    DataType element = type;
    int arrays = 0;
    while (element instanceof ArrayType array) {
      element = array.elementType();
      arrays++;
    }
    boolean vector = element.simpleString().equals("vector");
    var column =
        new NumericColumn(
            name, index, arrays + (vector ? 1 : 0), vector, element instanceof IntegralType);
    if (!(vector || element instanceof NumericType || element instanceof BooleanType)) {
      throw column.bad(type.simpleString() + "; expected numbers, arrays of numbers or vectors");
    }
    return column;
  }

  /**
   * Returns the shape of the row's value, as its first elements show it. This runs in a task, so it
   * does not throw for a null, which would make Spark retry the task. The driver passes the result
   * to {@link #requireNotNull}.
   */
  int[] shapeIn(Row row) {
    int[] shape = new int[depth];
    Object value = row.get(index);
    for (int i = 0; i < depth; i++) {
      if (value == null) {
        return new int[] {NONE};
      }
      if (isVector(value)) {
        shape[i] = vectorOf(value).size();
      } else {
        Collection<?> elements = elementsOf(value);
        shape[i] = elements.size();
        if (elements.isEmpty()) {
          break;
        }
        value = elements.iterator().next();
      }
    }
    return value == null ? new int[] {NONE} : shape;
  }

  int[] requireNotNull(int[] shape) {
    if (shape.length > 0 && shape[0] == NONE) {
      throw missingValueError(null);
    }
    return shape;
  }

  /** Returns the row's tensor, and refuses it unless it has this shape. */
  ColumnValue read(Row row, int[] shape) {
    ColumnValue value = read(row);
    if (!Arrays.equals(value.shape, shape)) {
      throw bad("rows of %s and of %s values".formatted(describe(shape), describe(value.shape)));
    }
    return value;
  }

  /** Returns the row's tensor, and refuses it if it is ragged or has a value that is not finite. */
  ColumnValue read(Row row) {
    int[] shape = requireNotNull(shapeIn(row));
    Map<Integer, BigDecimal> fractions = new HashMap<>();
    RowValues values;
    if (isVector(row.get(index))) {
      Vector whole = vectorOf(row.get(index));
      values =
          whole instanceof SparseVector sparse
              ? new RowValues(shape[0], sparse.indices(), sparse.values())
              : RowValues.dense(whole.toArray());
    } else {
      requireRectangular(row.get(index), shape, 0);
      DoubleBuffer all = DoubleBuffer.allocate(sizeOf(shape));
      flatten(row.get(index), 0, all, fractions);
      values = RowValues.dense(all.array());
    }
    for (double value : values.values()) {
      if (!Double.isFinite(value)) {
        throw missingValueError(value);
      }
    }
    return new ColumnValue(shape, values, fractions);
  }

  private void requireRectangular(@Nullable Object value, int[] shape, int level) {
    if (value == null) {
      throw missingValueError(null);
    }
    if (level == depth) {
      return;
    }
    boolean isLast = level == depth - 1;
    int size = isVector(value) ? vectorOf(value).size() : elementsOf(value).size();
    if (size != shape[level]) {
      throw bad(
          "a ragged array: at depth %d of one row, there are lengths of %d and of %d"
              .formatted(level + 1, shape[level], size));
    }
    if (!isLast) {
      elementsOf(value).forEach(element -> requireRectangular(element, shape, level + 1));
    }
  }

  private void flatten(
      @Nullable Object value, int level, DoubleBuffer all, Map<Integer, BigDecimal> fractions) {
    if (value == null) {
      throw missingValueError(null);
    } else if (isVector(value)) {
      all.put(vectorOf(value).toArray());
    } else if (level < depth) {
      for (Object element : elementsOf(value)) {
        flatten(element, level + 1, all, fractions);
      }
    } else {
      if (value instanceof BigDecimal decimal && decimal.stripTrailingZeros().scale() > 0) {
        fractions.put(all.position(), decimal);
      }
      all.put(value instanceof Boolean flag ? (flag ? 1 : 0) : ((Number) value).doubleValue());
    }
  }

  private static Collection<?> elementsOf(Object array) {
    return JavaConverters.asJavaCollection((scala.collection.Iterable<?>) array);
  }

  /**
   * The value is checked, and not the column's type, since validation rows may hold arrays where
   * training rows hold vectors.
   */
  private static boolean isVector(@Nullable Object value) {
    return value instanceof Vector || value instanceof org.apache.spark.mllib.linalg.Vector;
  }

  private static Vector vectorOf(Object value) {
    return value instanceof org.apache.spark.mllib.linalg.Vector old ? old.asML() : (Vector) value;
  }

  static int sizeOf(int[] shape) {
    return IntStream.of(shape).reduce(1, Math::multiplyExact);
  }

  /** Returns a shape as in {@code 3 x 28 x 28}. */
  static String describe(int[] shape) {
    return shape.length == 0
        ? "1"
        : IntStream.of(shape).mapToObj(Integer::toString).collect(Collectors.joining(" x "));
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

  IllegalArgumentException emptySequenceError() {
    return bad(
        "[], an empty sequence, which has no step to give the network; drop or fill such rows first");
  }

  private IllegalArgumentException missingValueError(@Nullable Double value) {
    return bad(value + "; drop or fill such rows first");
  }

  public IllegalArgumentException bad(String found) {
    return new IllegalArgumentException(this + " holds " + found);
  }

  @Override
  public String toString() {
    return "Column " + Settings.quote(name);
  }
}

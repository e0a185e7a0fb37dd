package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.training.internal.rows.InputFormat;
import io.jccl.training.internal.rows.Packing;
import io.jccl.training.internal.rows.RowValues;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * Feature columns of known lengths, as a model takes them.
 *
 * @param type the type into which the model converts every feature that is not an id for an
 *     embedding layer
 * @param ids as {@link ModelProbe#idRanges} gives them
 * @param outputs the number of values that the model puts out for a row
 */
public record InputLayout(
    List<NumericColumn> columns,
    int[] lengths,
    InputFormat format,
    ElementType type,
    @Nullable IdRange[] ids,
    int outputs)
    implements Serializable {

  /** Tries the shape on the model, and throws what the model throws if it does not take it. */
  static InputLayout of(List<NumericColumn> columns, int[] lengths, int[] shape, ModelProbe model) {
    @Nullable IdRange[] ids = model.idRanges(shape);
    boolean idsNeedDoubles =
        Stream.of(ids)
            .anyMatch(id -> id != null && id.most() > IdRange.largestExactIn(ElementType.FLOAT32));
    boolean doubles = model.type() == ElementType.FLOAT64 || idsNeedDoubles;
    var format = new InputFormat(shape, new Packing(IntStream.of(lengths).sum(), doubles));
    int outputs = model.outputs(format, 1, zeros -> {})[0].length;
    return new InputLayout(columns, lengths, format, model.type(), ids, outputs);
  }

  /**
   * Writes the rows to a batch, one after another.
   *
   * @throws IllegalArgumentException with the column and the cause, if a row is bad
   */
  public void fill(List<Row> rows, ByteBuffer batch) {
    rows.forEach(row -> format.packing().unpack(Packing.wrap(pack(row)), batch));
  }

  byte[] pack(Row row) {
    List<RowValues> vectors = new ArrayList<>(lengths.length);
    int start = 0;
    for (int i = 0; i < lengths.length; i++) {
      RowValues vector = columns.get(i).read(row, lengths[i]);
      check(columns.get(i), row, vector, start);
      vectors.add(vector);
      start += lengths[i];
    }
    return format.packing().pack(vectors);
  }

  /**
   * Refuses a value that would overflow the model's type, or that is not a valid id for its
   * embedding layer. {@code start} is the index of the vector's first value among all features.
   */
  private void check(NumericColumn column, Row row, RowValues vector, int start) {
    double[] values = vector.values();
    for (int i = 0; i < values.length; i++) {
      IdRange range = ids.length == 0 ? null : ids[start + vector.positionOf(i)];
      if (range == null) {
        column.requireFits(values[i], type);
        continue;
      }
      BigDecimal fraction = column.fractionalDecimalAt(row, i);
      if (fraction != null || !range.holds(values[i])) {
        throw column.bad(
            "%s, but the network's embedding takes whole numbers from %d to %d there"
                .formatted(fraction == null ? values[i] : fraction, range.least(), range.most()));
      }
    }
  }
}

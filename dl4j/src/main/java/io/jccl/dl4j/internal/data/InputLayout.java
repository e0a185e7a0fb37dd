package io.jccl.dl4j.internal.data;

import io.jccl.dl4j.internal.network.Network;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Feature columns of known lengths, as a network takes them.
 *
 * @param shape that of one row
 * @param type the network's, into which it converts every feature that is no id
 */
record InputLayout(
    List<Column> columns, int[] lengths, int[] shape, DataType type, Ids ids, Packing packing)
    implements Serializable {

  static InputLayout of(List<Column> columns, int[] lengths, int[] shape, Network network) {
    DataType type = network.model().params().dataType();
    var ids = new Ids(network, shape);
    var packing =
        new Packing(IntStream.of(lengths).sum(), type == DataType.DOUBLE || ids.needDoubles());
    return new InputLayout(columns, lengths, shape, type, ids, packing);
  }

  byte[] pack(Row row) {
    List<Vector> vectors = new ArrayList<>(lengths.length);
    int start = 0;
    for (int i = 0; i < lengths.length; i++) {
      Vector vector = columns.get(i).read(row, lengths[i]);
      check(columns.get(i), row, vector, start);
      vectors.add(vector);
      start += lengths[i];
    }
    return packing.pack(vectors);
  }

  /** Refuses a value that the network would take for another. The vector begins at start. */
  private void check(Column column, Row row, Vector vector, int start) {
    double[] values = Column.storedValuesOf(vector);
    int[] indices = vector instanceof SparseVector sparse ? sparse.indices() : null;
    for (int i = 0; i < values.length; i++) {
      Ids.Range range = ids.rangeAt(start + (indices == null ? i : indices[i]));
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

  INDArray zeros(int rows) {
    long[] batch =
        IntStream.concat(IntStream.of(rows), IntStream.of(shape)).asLongStream().toArray();
    if ((long) rows * packing.width() * packing.type().width() > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "A batch of %d rows of %d features is over the limit of 2 GiB; lower the batch size"
              .formatted(rows, packing.width()));
    }
    return Nd4j.create(packing.type(), batch, 'c');
  }
}

package io.jccl.dl4j.internal.data;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Feature columns of known lengths, as a network takes them.
 *
 * @param shape that of one row
 */
record InputLayout(List<Column> columns, int[] lengths, int[] shape, Packing packing)
    implements Serializable {

  byte[] pack(Row row) {
    List<Vector> vectors = new ArrayList<>(lengths.length);
    for (int i = 0; i < lengths.length; i++) {
      vectors.add(columns.get(i).read(row, lengths[i], packing.doubles()));
    }
    return packing.pack(vectors);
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

package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.data.Features;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.internal.settings.Settings;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Runs a network on values of a features column, for one thread at a time. */
public final class Scorer {
  /** What a batch may take off the heap, for its input and for every layer's output. */
  private static final long MOST_BATCH_BYTES = 32 << 20;

  private final Network network;
  private final String column;
  private final Features features;

  /**
   * Takes values of this type, and names the column if it refuses one.
   *
   * @param shape as for {@link Features#of}
   */
  public Scorer(Network network, String column, DataType type, int[] shape) {
    this.network = network;
    this.column = column;
    features = Features.of(new StructType().add(column, type), List.of(column), shape);
  }

  /** A network's configuration does not always say how many outputs it has. */
  public int countOutputs(@Nullable Object value) {
    try (INDArray batch = batchOf(Arrays.asList(value))) {
      return Math.toIntExact(network.output(batch).length());
    }
  }

  /** Returns how many values like this one make up a batch of bounded bytes, and at least 1. */
  int mostRowsLike(@Nullable Object value) {
    try (INDArray batch = batchOf(Arrays.asList(value))) {
      long bytesPerRow =
          network.activations(batch).stream()
              .mapToLong(each -> each.length() * each.dataType().width())
              .sum();
      return (int) Math.max(1, MOST_BATCH_BYTES / bytesPerRow);
    }
  }

  /** Returns the network's outputs for each value, which must have this length. */
  double[][] outputsFor(List<?> values, int length) {
    // Closing frees the batch at once. The heap sees too little of it to start a collection.
    try (INDArray batch = batchOf(values)) {
      long found = batch.length() / values.size();
      if (found != length) {
        throw bad("%d values in a row, but the model takes %d".formatted(found, length));
      }
      double[][] outputs = network.output(batch).reshape(values.size(), -1).toDoubleMatrix();
      if (!Arrays.stream(outputs).flatMapToDouble(Arrays::stream).allMatch(Double::isFinite)) {
        throw bad("a row that overflows in the network, so that its output is not finite");
      }
      return outputs;
    }
  }

  private INDArray batchOf(List<?> values) {
    List<Row> rows = values.stream().map(value -> RowFactory.create(new Object[] {value})).toList();
    return features.input(rows, network);
  }

  private IllegalArgumentException bad(String found) {
    return new IllegalArgumentException("Column " + Settings.quote(column) + " holds " + found);
  }
}

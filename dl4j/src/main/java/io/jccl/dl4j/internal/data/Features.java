package io.jccl.dl4j.internal.data;

import static java.util.Objects.requireNonNull;

import io.jccl.dl4j.internal.network.Layers;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.internal.settings.Settings;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Turns rows into a network's input, alike for training and for scoring. */
public final class Features implements Serializable {
  private static final long serialVersionUID = 1;

  private final List<Column> columns;
  private final int[] shape;
  private transient @Nullable InputLayout layout;

  private Features(List<Column> columns, int[] shape) {
    this.columns = columns;
    this.shape = shape.clone();
  }

  /**
   * Checks the schema; reads no data.
   *
   * @param shape that of one row; if empty, flat or else a square image
   */
  public static Features of(StructType schema, List<String> columns, int[] shape) {
    return new Features(columns.stream().map(name -> Column.of(schema, name)).toList(), shape);
  }

  /** The column of this name, which the schema must have once. */
  public static StructField fieldOf(StructType schema, String name) {
    return schema.apply(Column.indexOf(schema, name));
  }

  /**
   * The batch for one or more rows of that schema. The first row ever given sets the columns'
   * lengths, and all calls must give networks of one configuration.
   *
   * @throws IllegalArgumentException with the column and the cause, if a row is bad
   */
  public INDArray input(List<Row> rows, Network network) {
    InputLayout known = layout == null ? layoutFor(lengthsIn(rows.get(0)), network) : layout;
    layout = known;
    INDArray batch = known.zeros(rows.size());
    ByteBuffer values = Network.bytesOf(batch);
    rows.forEach(row -> known.packing().unpack(Packing.wrap(known.pack(row)), values));
    return batch;
  }

  int[] lengthsIn(Row row) {
    return columns.stream().mapToInt(column -> column.lengthIn(row)).toArray();
  }

  /** DL4J keeps no record of a network's input type, so each shape is tried on the network. */
  InputLayout layoutFor(int[] lengths, Network network) {
    int width =
        IntStream.range(0, lengths.length).map(i -> columns.get(i).checked(lengths[i])).sum();
    String what =
        "the %d features of %s"
            .formatted(width, columns.stream().map(Column::name).map(Settings::quote).toList());
    if (shape.length > 0
        && IntStream.of(shape).asDoubleStream().reduce(1, (a, b) -> a * b) != width) {
      throw new IllegalArgumentException(
          "The input shape %s does not hold %s".formatted(Arrays.toString(shape), what));
    }
    IllegalArgumentException refusal = null;
    for (int[] candidate : shape.length > 0 ? List.of(shape) : likelyShapes(width, network)) {
      try {
        InputLayout tried = InputLayout.of(columns, lengths, candidate, network);
        long rows = network.output(tried.zeros(1)).size(0);
        if (rows != 1) {
          // An EmbeddingLayer takes one row of several ids for several rows of one.
          throw new IllegalArgumentException("it makes %d rows of one".formatted(rows));
        }
        return tried;
      } catch (RuntimeException e) {
        refusal =
            new IllegalArgumentException(
                "The network does not take %s in the input shape %s: %s"
                    .formatted(what, Arrays.toString(candidate), e.getMessage()),
                e);
      }
    }
    throw requireNonNull(refusal);
  }

  private static List<int[]> likelyShapes(int width, Network network) {
    List<int[]> shapes = new ArrayList<>(List.of(new int[] {width}));
    for (Layer layer : network.layers()) {
      if (Layers.configurationOf(layer) instanceof ConvolutionLayer first) {
        int channels = (int) first.getNIn();
        int side = (int) Math.sqrt((double) width / channels);
        if (channels * side * side == width) {
          shapes.add(
              first.getCnn2dDataFormat() == CNN2DFormat.NHWC
                  ? new int[] {side, side, channels}
                  : new int[] {channels, side, side});
        }
        break;
      }
    }
    return shapes;
  }
}

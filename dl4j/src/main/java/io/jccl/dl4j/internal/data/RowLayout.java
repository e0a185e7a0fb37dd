package io.jccl.dl4j.internal.data;

import io.jccl.dl4j.internal.network.Network;
import io.jccl.internal.settings.Settings;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Row;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;

/**
 * How rows are held: as bytes, features then label, in the type that the network computes in. The
 * first row sets the columns' lengths, and the network's output sets the number of classes.
 */
final class RowLayout {
  private final List<String> names = new ArrayList<>();
  private final int[] lengths;
  private final DataType type;
  private final int featureCount;
  private final int labelCount;

  /** Zero if the label is not the number of a class. */
  private final int classes;

  private final boolean oneHot;

  RowLayout(Columns columns, Row first, Network network) {
    names.addAll(columns.features());
    names.add(columns.label());
    lengths = new int[names.size()];
    Arrays.setAll(lengths, column -> valuesOf(first, column).size());
    boolean doubles = network.model().params().dataType() == DataType.DOUBLE;
    type = doubles ? DataType.DOUBLE : DataType.FLOAT;
    labelCount = lengths[lengths.length - 1];
    featureCount = Arrays.stream(lengths).sum() - labelCount;
    int outputs = outputsOf(network, columns);
    ILossFunction loss = lossOf(network);
    boolean takesClassNumber = loss instanceof LossSparseMCXENT;
    // A mixture's several outputs describe the distribution of one target.
    boolean outputPerClass = outputs > 1 && !(loss instanceof LossMixtureDensity);
    oneHot = columns.scalarLabel() && outputPerClass && !takesClassNumber;
    classes = oneHot || (takesClassNumber && labelCount == 1) ? outputs : 0;
    requireLabelFits(network, first, outputs);
  }

  private static @Nullable ILossFunction lossOf(Network network) {
    Layer layer = network.outputLayer();
    Object output = layer == null ? null : layer.conf().getLayer();
    if (output instanceof LossLayer withoutWeights) {
      return withoutWeights.getLossFn();
    }
    return output instanceof BaseOutputLayer withWeights ? withWeights.getLossFn() : null;
  }

  /** Only the loss function knows how long a label it takes, so it is tried on a row. */
  private void requireLabelFits(Network network, Row row, int outputs) {
    DataSet batch = allocate(1);
    fill(batch, List.of(encode(row)));
    try {
      network.score(batch);
    } catch (RuntimeException e) {
      IllegalArgumentException refusal =
          bad(
              lengths.length - 1,
              "labels of length %d, which the network with its %d outputs does not take: %s"
                  .formatted(labelCount, outputs, e.getMessage()));
      refusal.initCause(e);
      throw refusal;
    }
  }

  private int outputsOf(Network network, Columns columns) {
    try {
      return Math.toIntExact(network.output(Nd4j.zeros(type, 1, featureCount)).length());
    } catch (RuntimeException e) {
      throw new IllegalArgumentException(
          "The network does not take the %d features of %s: %s"
              .formatted(
                  featureCount,
                  columns.features().stream().map(Settings::quote).toList(),
                  e.getMessage()),
          e);
    }
  }

  byte[] encode(Row row) {
    byte[] encoded = new byte[(featureCount + labelCount) * type.width()];
    ByteBuffer bytes = inNativeOrder(encoded);
    for (int column = 0; column < lengths.length; column++) {
      List<Double> values = valuesOf(row, column);
      if (values.size() != lengths[column]) {
        throw bad(column, "rows of %d and of %d values".formatted(lengths[column], values.size()));
      }
      for (Double value : values) {
        put(bytes, column, checked(column, value));
      }
    }
    return encoded;
  }

  private void put(ByteBuffer bytes, int column, double value) {
    if (type == DataType.DOUBLE) {
      bytes.putDouble(value);
    } else if (Float.isFinite((float) value)) {
      bytes.putFloat((float) value);
    } else {
      throw bad(column, value + ", which is too large for float32");
    }
  }

  private double checked(int column, Double value) {
    if (value == null || !Double.isFinite(value)) {
      throw bad(column, value + "; drop or fill such rows first");
    }
    boolean isClass = classes > 0 && column == lengths.length - 1;
    if (isClass && (value < 0 || value >= classes || value != Math.rint(value))) {
      throw bad(
          column,
          "%s, but the network's %d outputs stand for the classes 0 to %d"
              .formatted(value, classes, classes - 1));
    }
    return value;
  }

  private List<Double> valuesOf(Row row, int column) {
    if (row.isNullAt(column)) {
      throw bad(column, "null; drop or fill such rows first");
    }
    return row.getList(column);
  }

  private IllegalArgumentException bad(int column, String found) {
    return new IllegalArgumentException(
        "Column " + Settings.quote(names.get(column)) + " holds " + found);
  }

  DataSet allocate(int rows) {
    return new DataSet(
        Nd4j.createUninitialized(type, new long[] {rows, featureCount}, 'c'),
        Nd4j.createUninitialized(type, new long[] {rows, oneHot ? classes : labelCount}, 'c'));
  }

  /** Overwrites a batch from {@link #allocate} with as many encoded rows. */
  void fill(DataSet batch, List<byte[]> rows) {
    int featureBytes = featureCount * type.width();
    ByteBuffer features = bytesOf(batch.getFeatures());
    rows.forEach(row -> features.put(row, 0, featureBytes));
    if (!oneHot) {
      ByteBuffer labels = bytesOf(batch.getLabels());
      rows.forEach(row -> labels.put(row, featureBytes, row.length - featureBytes));
      return;
    }
    INDArray marks = batch.getLabels().assign(0);
    for (int i = 0; i < rows.size(); i++) {
      ByteBuffer row = inNativeOrder(rows.get(i));
      double label =
          type == DataType.DOUBLE ? row.getDouble(featureBytes) : row.getFloat(featureBytes);
      marks.putScalar(i, (long) label, 1.0);
    }
  }

  private static ByteBuffer inNativeOrder(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }

  private static ByteBuffer bytesOf(INDArray array) {
    return array.data().asNio().duplicate().clear();
  }
}

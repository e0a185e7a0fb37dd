package io.jccl.dl4j.internal.data;

import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.WeightedLoss;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossBinaryXENT;
import org.nd4j.linalg.lossfunctions.impl.LossHinge;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossSquaredHinge;

/**
 * The label column, as a network's loss takes it.
 *
 * @param length that of the column's values
 * @param outputs how many the network has
 * @param signed whether the loss takes -1 for "no" and ignores a 0, as a hinge loss does
 * @param type the network's
 */
public record Labels(
    Column column,
    int length,
    int outputs,
    Meaning meaning,
    boolean signed,
    DataType type,
    Packing packing)
    implements Serializable {

  /** What a label stands for. */
  public enum Meaning {
    /** The number of a class, which the loss takes one-hot. */
    CLASS,
    /** The number of a class, which the loss takes as it is. */
    SPARSE_CLASS,
    /** A share for each class. */
    DISTRIBUTION,
    /** For each output, a number from 0 for no to 1 for yes. */
    YES_OR_NO,
    /** What the outputs should be. */
    TARGET,
    /** Something that only the loss can compare with the outputs. */
    OTHER
  }

  /** The values that the loss gets for a row. */
  public int width() {
    return packing.width();
  }

  static Labels of(Column column, int length, InputLayout input, Network network) {
    int outputs = Math.toIntExact(network.output(input.zeros(1)).length());
    ILossFunction loss = WeightedLoss.plainLossOf(network);
    Meaning meaning = meaningOf(column, length, outputs, loss);
    int width = meaning == Meaning.CLASS ? outputs : length;
    var packing = new Packing(width, input.type() == DataType.DOUBLE);
    boolean signed = column.scalar() && takesSigns(loss);
    return new Labels(column, length, outputs, meaning, signed, input.type(), packing);
  }

  /** Whether the loss compares each output with -1 for "no" and 1 for "yes". */
  public static boolean takesSigns(@Nullable ILossFunction loss) {
    return loss instanceof LossHinge || loss instanceof LossSquaredHinge;
  }

  private static Meaning meaningOf(
      Column column, int length, int outputs, @Nullable ILossFunction loss) {
    if (loss instanceof LossSparseMCXENT) {
      return length == 1 ? Meaning.SPARSE_CLASS : Meaning.OTHER;
    }
    // A mixture's several outputs describe the distribution of one target.
    if (column.scalar() && outputs > 1 && !(loss instanceof LossMixtureDensity)) {
      return Meaning.CLASS;
    }
    if (length != outputs) {
      return Meaning.OTHER;
    }
    if (loss instanceof LossBinaryXENT) {
      return Meaning.YES_OR_NO;
    }
    return loss instanceof LossMCXENT ? Meaning.DISTRIBUTION : Meaning.TARGET;
  }

  byte[] pack(Row row) {
    Vector label = column.read(row, length);
    for (double value : Column.storedValuesOf(label)) {
      requireInRange(value, row);
    }
    if (meaning == Meaning.CLASS) {
      label = oneHot((int) label.apply(0));
    } else if (signed && label.apply(0) == 0) {
      label = Vectors.dense(-1);
    }
    return packing.pack(List.of(label));
  }

  private Vector oneHot(int label) {
    if (!signed) {
      return new SparseVector(outputs, new int[] {label}, new double[] {1});
    }
    double[] signs = new double[outputs];
    Arrays.fill(signs, -1);
    signs[label] = 1;
    return Vectors.dense(signs);
  }

  private void requireInRange(double value, Row row) {
    switch (meaning) {
      case CLASS, SPARSE_CLASS -> requireClass(value, row);
      case DISTRIBUTION, YES_OR_NO -> {
        if (value < 0 || value > 1) {
          throw column.bad(value + ", but the network's cross-entropy takes labels from 0 to 1");
        }
      }
      case TARGET, OTHER -> column.requireFits(value, type);
    }
  }

  private void requireClass(double value, Row row) {
    BigDecimal fraction = column.fractionalDecimalAt(row, 0);
    if (fraction != null || !new Ids.Range(0, outputs - 1).holds(value)) {
      throw column.bad(
          "%s, but the network's %d outputs stand for the classes 0 to %d"
              .formatted(fraction == null ? value : fraction, outputs, outputs - 1));
    }
    if (meaning == Meaning.SPARSE_CLASS && value > Ids.mostWholeNumberOf(packing.type())) {
      throw column.bad(value + ", which float32 would round to another class; use LossMCXENT");
    }
  }
}

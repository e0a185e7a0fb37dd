package io.jccl.dl4j.internal.data;

import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.WeightedLoss;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossBinaryXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossMixtureDensity;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;

/**
 * The label column, as a network's loss takes it.
 *
 * @param length that of the column's values
 * @param outputs how many the network has
 */
public record Labels(Column column, int length, int outputs, Meaning meaning, Packing packing)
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
    Meaning meaning = meaningOf(column, length, outputs, WeightedLoss.plainLossOf(network));
    int width = meaning == Meaning.CLASS ? outputs : length;
    return new Labels(
        column, length, outputs, meaning, new Packing(width, input.packing().doubles()));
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
    Vector label = column.read(row, length, packing.doubles());
    for (double value : Column.storedValuesOf(label)) {
      requireInRange(value);
    }
    if (meaning == Meaning.CLASS) {
      label = new SparseVector(outputs, new int[] {(int) label.apply(0)}, new double[] {1});
    }
    return packing.pack(List.of(label));
  }

  private void requireInRange(double value) {
    switch (meaning) {
      case CLASS, SPARSE_CLASS -> {
        if (value < 0 || value >= outputs || value != Math.rint(value)) {
          throw column.bad(
              "%s, but the network's %d outputs stand for the classes 0 to %d"
                  .formatted(value, outputs, outputs - 1));
        }
      }
      case DISTRIBUTION, YES_OR_NO -> {
        if (value < 0 || value > 1) {
          throw column.bad(value + ", but the network's cross-entropy takes labels from 0 to 1");
        }
      }
      case TARGET, OTHER -> {}
    }
  }
}

package io.jccl.ml.internal.rows;

import io.jccl.ElementType;
import io.jccl.ml.internal.rows.ModelProbe.LossKind;
import io.jccl.training.internal.rows.LabelKind;
import io.jccl.training.internal.rows.Packing;
import io.jccl.training.internal.rows.RowValues;
import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Row;

/**
 * The label column, as a model's loss takes it.
 *
 * @param length the length of the column's values
 * @param outputs the number of values that the model puts out for a row
 * @param signed whether the loss takes -1 for "no" and ignores a 0, as a hinge loss does
 * @param type the model's data type
 */
record Labels(
    NumericColumn column,
    int length,
    int outputs,
    LabelKind kind,
    boolean signed,
    ElementType type,
    Packing packing)
    implements Serializable {

  static Labels of(NumericColumn column, int length, InputLayout input, LossKind loss) {
    int outputs = input.outputs();
    LabelKind kind = kindOf(column, length, outputs, loss);
    int width = kind == LabelKind.CLASS ? outputs : length;
    var packing = new Packing(width, input.type() == ElementType.FLOAT64);
    boolean signed = column.scalar() && loss == LossKind.HINGE;
    return new Labels(column, length, outputs, kind, signed, input.type(), packing);
  }

  private static LabelKind kindOf(NumericColumn column, int length, int outputs, LossKind loss) {
    if (loss == LossKind.SPARSE_CROSS_ENTROPY) {
      return length == 1 ? LabelKind.SPARSE_CLASS : LabelKind.OTHER;
    }
    // A scalar label for several outputs is a class number, except in a mixture density network,
    // whose outputs describe the distribution of one target.
    if (column.scalar() && outputs > 1 && loss != LossKind.MIXTURE_DENSITY) {
      return LabelKind.CLASS;
    }
    if (length != outputs) {
      return LabelKind.OTHER;
    }
    if (loss == LossKind.BINARY_CROSS_ENTROPY) {
      return LabelKind.YES_OR_NO;
    }
    return loss == LossKind.CROSS_ENTROPY ? LabelKind.DISTRIBUTION : LabelKind.TARGET;
  }

  byte[] pack(Row row) {
    RowValues label = column.read(row, length);
    for (double value : label.values()) {
      requireInRange(value, row);
    }
    if (kind == LabelKind.CLASS) {
      label = oneHot((int) label.scalar());
    } else if (signed && label.scalar() == 0) {
      label = RowValues.dense(-1);
    }
    return packing.pack(List.of(label));
  }

  private RowValues oneHot(int label) {
    if (!signed) {
      return new RowValues(outputs, new int[] {label}, new double[] {1});
    }
    double[] signs = new double[outputs];
    Arrays.fill(signs, -1);
    signs[label] = 1;
    return RowValues.dense(signs);
  }

  private void requireInRange(double value, Row row) {
    switch (kind) {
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
    if (fraction != null || !new IdRange(0, outputs - 1).holds(value)) {
      throw column.bad(
          "%s, but the network's %d outputs stand for the classes 0 to %d"
              .formatted(fraction == null ? value : fraction, outputs, outputs - 1));
    }
    if (kind == LabelKind.SPARSE_CLASS && value > IdRange.largestExactIn(packing.type())) {
      throw column.bad(value + ", which float32 would round to another class; use LossMCXENT");
    }
  }
}

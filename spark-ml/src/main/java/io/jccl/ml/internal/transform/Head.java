package io.jccl.ml.internal.transform;

import io.jccl.internal.settings.Settings;
import io.jccl.ml.internal.rows.InputLayout.Output;
import io.jccl.ml.internal.rows.NumericColumn;
import io.jccl.training.internal.rows.LabelFormat;
import io.jccl.training.internal.rows.TensorFormat.Steps;
import java.io.Serializable;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a model predicts from one of its network's outputs. The names of the fields are part of the
 * format of a saved model.
 *
 * @param name ends the names of the head's columns, if the model has several heads
 * @param outputs the number of values that the network puts out for a row or a step; 0 if unknown
 * @param steps whether the output is a sequence, and if so which of its steps are predicted
 * @param shape the shape of a row's or a step's targets, which is none for a class or a number
 * @param vector whether the innermost arrays of that shape are vectors
 */
public record Head(
    String name, int outputs, Steps steps, boolean classifies, List<Integer> shape, boolean vector)
    implements Serializable {

  /** Returns the head of a label that a network has been trained on. It has the label's form. */
  public static Head of(NumericColumn label, LabelFormat format, boolean classifies) {
    Steps steps = format.tensor().steps();
    boolean isNumber = label.depth() == (steps == Steps.EVERY ? 1 : 0);
    if (classifies && !isNumber) {
      throw label.bad(
          "arrays, but the network has one output for a row, which needs one class number");
    }
    List<Integer> shape =
        isNumber ? List.of() : IntStream.of(format.tensor().shape()).boxed().toList();
    return new Head(label.name(), format.outputs(), steps, classifies, shape, label.vector());
  }

  /** Returns a head with the types of columns that training on this label will lead to. */
  public static Head before(NumericColumn label, boolean classifies) {
    return classifies
        ? new Head(
            label.name(), 0, label.depth() == 0 ? Steps.NONE : Steps.EVERY, true, List.of(), false)
        : new Head(
            label.name(),
            0,
            Steps.NONE,
            false,
            Collections.nCopies(label.depth(), 1),
            label.vector());
  }

  /** Returns the head of an output for which no label is known. */
  public static Head of(String name, Output output, boolean classifies, boolean isOneNumber) {
    List<Integer> shape =
        classifies || isOneNumber ? List.of() : IntStream.of(output.shape()).boxed().toList();
    return new Head(
        name,
        output.width(),
        output.isSequence() ? Steps.EVERY : Steps.NONE,
        classifies,
        shape,
        false);
  }

  /** Returns the number of values in a row's or a step's targets. */
  public int targets() {
    return shape.stream().reduce(1, Math::multiplyExact);
  }

  public int classes() {
    return Math.max(2, outputs);
  }

  /**
   * Throws IllegalArgumentException if the head regresses, but does not have one output for each
   * target.
   */
  public void requireOutputForEachTarget() {
    if (!classifies && outputs != targets()) {
      throw new IllegalArgumentException(
          shape.isEmpty()
              ? "A regressor needs one output for the number in %s, but the network has %d. For several targets, give an array or a vector."
                  .formatted(Settings.quote(name), outputs)
              : "Column %s holds %d targets, but the network has %d outputs for them"
                  .formatted(Settings.quote(name), targets(), outputs));
    }
  }
}

package io.jccl.ml.internal.rows;

import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.OutputTensor;
import io.jccl.training.internal.rows.RowFormat;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Runs a model on made-up rows of one format.
 *
 * @param firstLengths each input's steps in the data's first row, which are 1 for no sequence
 */
record Trials(ModelProbe model, RowFormat format, int[] firstLengths) {
  /** Rounding, even in float16, lets the outputs of equal rows differ by at most this fraction. */
  private static final double ROUNDING = 2e-3;

  /** This input changes a recurrent state, as 0 might not, and is truncated to the valid id 0. */
  private static final double SOME_VALUE = 0.5;

  Batch zeros(int rows, int[] lengths) {
    return Batch.zeros(format, rows, input -> lengths[input]);
  }

  /** Returns the first row's lengths, but with this one for these inputs. */
  int[] lengthsWith(List<Integer> inputs, int length) {
    int[] lengths = firstLengths.clone();
    inputs.forEach(input -> lengths[input] = length);
    return lengths;
  }

  /**
   * Returns each output's shape for a row, and throws if the model does not take such rows. A wrong
   * shape may broadcast without an error, but the outputs then grow with the rows.
   */
  List<int[]> shapesOfOutputs(int[] lengths) {
    try (Batch one = zeros(1, lengths);
        Batch two = zeros(2, lengths)) {
      List<Integer> ofOne = model.outputs(one).stream().map(OutputTensor::rowLength).toList();
      List<OutputTensor> ofTwo = model.outputs(two);
      if (!ofOne.equals(ofTwo.stream().map(OutputTensor::rowLength).toList())) {
        throw new IllegalArgumentException(
            "the length of a row's outputs depends on the number of rows");
      }
      return ofTwo.stream().map(OutputTensor::shape).toList();
    }
  }

  /**
   * Throws if the model takes the rows of a batch as the steps of a sequence. No shape shows that,
   * but equal rows then get different outputs.
   */
  void requireIndependentRows() {
    List<OutputTensor> outputs;
    try (Batch two = zeros(2, firstLengths)) {
      two.inputs().forEach(input -> input.setAll(index -> SOME_VALUE));
      outputs = model.outputs(two);
    } catch (RuntimeException takesOnlyOtherValues) {
      return;
    }
    if (!model.drawsRandomNumbers() && outputs.stream().anyMatch(Trials::hasDifferentRows)) {
      throw new IllegalArgumentException(
          "a row's outputs depend on the row before it, as if the rows were the steps. The rows come"
              + " first, so a PyTorch layer needs batch_first=True");
    }
  }

  private static boolean hasDifferentRows(OutputTensor ofEqualRows) {
    double[] values = ofEqualRows.values();
    int length = ofEqualRows.rowLength();
    return IntStream.range(0, length)
        .anyMatch(
            i ->
                Math.abs(values[i] - values[length + i])
                    > ROUNDING * Math.max(1, Math.abs(values[i])));
  }
}

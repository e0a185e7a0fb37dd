package io.jccl.djl.internal.replica;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import io.jccl.djl.internal.network.BatchPass;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.BatchTensor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The loss of a batch, which leaves out the padding of its sequences.
 *
 * @param functions the loss function of each of the network's outputs
 * @param type the type of the network's weights
 */
record BatchLoss(List<LossFunction> functions, DataType type) {
  /**
   * Returns the sum of all outputs' losses over the rows and their steps, under the rows' weights.
   */
  NDArray total(NDList outputs, Batch batch, NDManager manager) {
    return IntStream.range(0, functions.size())
        .mapToObj(
            i ->
                lossOf(
                    functions.get(i),
                    outputs.get(i),
                    batch.labels().get(i),
                    batch.weights(),
                    manager))
        .reduce(NDArray::add)
        .orElseThrow();
  }

  private NDArray lossOf(
      LossFunction loss,
      NDArray output,
      BatchTensor label,
      double @Nullable [] weights,
      NDManager manager) {
    int count = label.rows() * label.steps();
    // The output may have fewer steps than the label: packed sequences end with this batch's
    // longest row, while a segment is as long as that of any rank.
    NDArray allSteps = BatchPass.padded(output, (long) label.steps() * label.format().width());
    NDArray each =
        loss.ofRows(
            allSteps.reshape(count, -1), BatchPass.viewOf(label, manager).reshape(count, -1));
    if (weights == null && !label.needsMask()) {
      return each.sum();
    }
    float[] mask = label.mask();
    double[] factors = new double[count];
    Arrays.setAll(factors, i -> mask[i] * (weights == null ? 1 : weights[i / label.steps()]));
    return each.mul(manager.create(factors).toType(type, false)).sum();
  }

  /** Returns what each output predicts, as its loss function reads it. */
  Stream<NDArray> predictionsOf(NDList outputs) {
    return IntStream.range(0, functions.size())
        .mapToObj(i -> functions.get(i).predictionsOf(outputs.get(i)));
  }
}

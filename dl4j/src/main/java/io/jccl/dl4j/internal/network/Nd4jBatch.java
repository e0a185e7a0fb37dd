package io.jccl.dl4j.internal.network;

import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.BatchTensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A batch as a DL4J network takes it. Most arrays view the memory of the batch that it is made of.
 * A mask is null where it would have no effect.
 */
public final class Nd4jBatch implements AutoCloseable {
  final INDArray[] features;
  final @Nullable INDArray[] featureMasks;
  final INDArray[] labels;
  final @Nullable INDArray[] labelMasks;

  /**
   * This list has a column vector for each output, with a weight for each row that the output's
   * loss is given. It is empty if the batch's rows have no weights.
   */
  final List<INDArray> weights = new ArrayList<>();

  private final List<INDArray> allocated = new ArrayList<>();
  private final boolean outlivesBatch;

  /** With {@code outlivesBatch} all arrays are copies, which the garbage collector frees. */
  public Nd4jBatch(Batch batch, TensorLayouts layouts, boolean outlivesBatch) {
    this.outlivesBatch = outlivesBatch;
    features = new INDArray[batch.inputs().size()];
    featureMasks = new INDArray[features.length];
    // A vertex that joins sequences may need a mask for all of them, or for none.
    boolean masks = layouts.keepsMasks || batch.inputs().stream().anyMatch(BatchTensor::needsMask);
    for (int i = 0; i < features.length; i++) {
      int index = i;
      BatchTensor input = batch.inputs().get(i);
      features[i] = arranged(input, view -> layouts.toInput(index, input.format(), view));
      featureMasks[i] = masks && input.format().isSequence() ? maskOf(input) : null;
    }
    labels = new INDArray[batch.labels().size()];
    labelMasks = new INDArray[labels.length];
    double[] ofRows = batch.weights();
    for (int i = 0; i < labels.length; i++) {
      int output = i;
      BatchTensor label = batch.labels().get(i);
      labels[i] = arranged(label, view -> layouts.toLabel(output, view));
      labelMasks[i] = label.format().isSequence() ? maskOf(label) : null;
      if (ofRows != null) {
        // A recurrent output gives its loss all rows of the first step, then those of the second.
        double[] ofSteps = new double[ofRows.length * label.steps()];
        Arrays.setAll(ofSteps, at -> ofRows[at % ofRows.length]);
        weights.add(owned(Nd4j.create(ofSteps, new long[] {ofSteps.length, 1}, DataType.DOUBLE)));
      }
    }
  }

  private INDArray arranged(BatchTensor tensor, UnaryOperator<INDArray> arrange) {
    DataType type =
        tensor.format().type() == ElementType.FLOAT32 ? DataType.FLOAT : DataType.DOUBLE;
    INDArray view =
        HostArrays.arrayOn(
            Buffer.of(tensor.bytes(), HostArrays.typeOf(type)), type, tensor.shape());
    INDArray array = arrange.apply(view);
    boolean isPlain = array.ordering() == 'c' && Shape.hasDefaultStridesForShape(array);
    return isPlain && !outlivesBatch ? array : owned(array.dup('c'));
  }

  private INDArray maskOf(BatchTensor tensor) {
    return owned(
        Nd4j.create(tensor.mask(), new long[] {tensor.rows(), tensor.steps()}, DataType.FLOAT));
  }

  private INDArray owned(INDArray array) {
    allocated.add(array);
    return array;
  }

  /** Returns the masks, or null if all are null. A graph is faster without any. */
  static @Nullable INDArray @Nullable [] ifAny(@Nullable INDArray[] masks) {
    return Stream.of(masks).allMatch(Objects::isNull) ? null : masks;
  }

  /**
   * Frees the native memory at once. The arrays' Java objects are too small to trigger the garbage
   * collection that would free it otherwise.
   */
  @Override
  public void close() {
    if (!outlivesBatch) {
      allocated.forEach(INDArray::close);
    }
  }
}

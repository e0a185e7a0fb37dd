package io.jccl.dl4j.internal.network;

import io.jccl.training.internal.rows.Batch;
import io.jccl.training.internal.rows.InputFormat;
import io.jccl.training.internal.rows.Packing;
import io.jccl.training.internal.rows.RowFormat;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A batch as a DL4J network takes it.
 *
 * @param weights a column of the rows' weights, or null if all rows count alike
 */
public record Nd4jBatch(INDArray features, INDArray labels, @Nullable INDArray weights)
    implements Batch {
  public static Nd4jBatch zeros(RowFormat format, int rows) {
    return new Nd4jBatch(
        zeros(format.input(), rows),
        array(format.labels(), rows, format.labels().width()),
        format.hasWeights() ? array(format.input().packing(), rows, 1) : null);
  }

  /** Returns the features alone. */
  public static INDArray zeros(InputFormat input, int rows) {
    return array(input.packing(), input.batchShape(rows));
  }

  private static INDArray array(Packing packing, long... shape) {
    return Nd4j.create(packing.doubles() ? DataType.DOUBLE : DataType.FLOAT, shape, 'c');
  }

  @Override
  public int rows() {
    return (int) features.size(0);
  }

  @Override
  public ByteBuffer featureBytes() {
    return Network.bytesOf(features);
  }

  @Override
  public ByteBuffer labelBytes() {
    return Network.bytesOf(labels);
  }

  @Override
  public @Nullable ByteBuffer weightBytes() {
    return weights == null ? null : Network.bytesOf(weights);
  }
}

package io.jccl.dl4j.internal.network;

import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A batch as a network takes it.
 *
 * @param weights a column, or null if all rows count alike
 */
public record Examples(INDArray features, INDArray labels, @Nullable INDArray weights) {
  public int rows() {
    return (int) features.size(0);
  }
}

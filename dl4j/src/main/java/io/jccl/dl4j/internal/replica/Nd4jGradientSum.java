package io.jccl.dl4j.internal.replica;

import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.LayerParameter;
import io.jccl.training.internal.model.Parameter;
import io.jccl.training.internal.model.Replica;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Adds up some layers' gradients over the batches of a step. BatchNorm's running statistics are
 * weighted by each batch's rows, so that dividing the sum by all rows gives their mean.
 */
final class Nd4jGradientSum implements Replica.GradientSum {
  private final INDArray values;
  private final List<INDArray> statistics;
  private @Nullable INDArray earlierBatches;
  private boolean hasEarlierBatches;

  Nd4jGradientSum(List<Parameter> parameters, INDArray gradient) {
    values =
        HostArrays.slice(
            gradient, parameters.get(0).start(), parameters.get(parameters.size() - 1).end());
    statistics =
        parameters.stream()
            .filter(each -> ((LayerParameter) each).isStatistic())
            .map(each -> HostArrays.slice(gradient, each.start(), each.end()))
            .toList();
  }

  @Override
  public void addBatch(int rows, boolean last) {
    statistics.forEach(change -> change.muli(rows));
    if (hasEarlierBatches) {
      values.addi(earlierBatches);
    }
    hasEarlierBatches = !last;
    if (hasEarlierBatches) {
      earlierBatches = (earlierBatches == null ? values.ulike() : earlierBatches).assign(values);
    }
  }

  @Override
  public void clear() {
    values.assign(0);
  }

  /** Tests the squares, so that a value whose square would overflow in the updater counts too. */
  @Override
  public boolean isFinite() {
    return Double.isFinite(HostArrays.sumOfSquares(values));
  }
}

package io.jccl.dl4j.internal.sync;

import io.jccl.dl4j.internal.network.Parameter;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** One bucket of a rank's gradient, as it is added up over the batches of a step. */
final class LocalSum {
  private final INDArray values;
  private final List<INDArray> statistics;
  private @Nullable INDArray earlierBatches;
  private boolean hasEarlierBatches;

  LocalSum(Bucket bucket, INDArray gradient) {
    values = HostArrays.slice(gradient, bucket.start(), bucket.end());
    statistics =
        bucket.parameters().stream()
            .filter(Parameter::isStatistic)
            .map(each -> HostArrays.slice(gradient, each.start(), each.end()))
            .toList();
  }

  /** Backpropagation has just overwritten the values with those of a batch of so many rows. */
  void addBatch(int rows, boolean last) {
    statistics.forEach(change -> change.muli(rows));
    if (hasEarlierBatches) {
      values.addi(earlierBatches);
    }
    hasEarlierBatches = !last;
    if (hasEarlierBatches) {
      earlierBatches = (earlierBatches == null ? values.ulike() : earlierBatches).assign(values);
    }
  }

  void clear() {
    values.assign(0);
  }

  /** By the squares, so that a value whose square would overflow in the updater counts too. */
  boolean isFinite() {
    return Double.isFinite(HostArrays.sumOfSquares(values));
  }
}

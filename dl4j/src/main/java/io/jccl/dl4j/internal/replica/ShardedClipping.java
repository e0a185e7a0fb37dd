package io.jccl.dl4j.internal.replica;

import io.jccl.dl4j.internal.network.HostArrays;
import io.jccl.dl4j.internal.network.LayerParameter;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Does DL4J's gradient normalisation for {@link ShardedUpdater}, under which each rank holds only
 * some ranges of the gradient. A norm therefore needs a sum over the ranks.
 */
final class ShardedClipping {
  /** DL4J divides by this in place of a norm of zero. */
  private static final double MIN_NORM = 1e-5;

  /**
   * Maps a parameter's start to the index of its sum of squares, which may be its whole layer's.
   */
  private final Map<Long, Integer> sumOf = new HashMap<>();

  private final double[] squares;

  @SuppressWarnings("ReferenceEquality") // DL4J's layers are equal by value.
  ShardedClipping(List<LayerParameter> parameters) {
    int sums = 0;
    for (int i = 0; i < parameters.size(); i++) {
      LayerParameter parameter = parameters.get(i);
      boolean beginsLayer = i == 0 || parameters.get(i - 1).layer() != parameter.layer();
      switch (kindOf(parameter)) {
        case ClipL2PerParamType, RenormalizeL2PerParamType -> sumOf.put(parameter.start(), sums++);
        case ClipL2PerLayer, RenormalizeL2PerLayer ->
            sumOf.put(parameter.start(), beginsLayer ? sums++ : sums - 1);
        case ClipElementWiseAbsoluteValue, None -> {}
      }
    }
    squares = new double[sums];
  }

  private static GradientNormalization kindOf(LayerParameter parameter) {
    GradientNormalization kind = parameter.layer().getConfig().getGradientNormalization();
    return kind == null ? GradientNormalization.None : kind;
  }

  /**
   * Returns the sums of squares, which must be summed over the ranks between the last {@link
   * #measure} and the first {@link #clip}.
   */
  double[] squares() {
    return squares;
  }

  void reset() {
    Arrays.fill(squares, 0);
  }

  void measure(LayerParameter parameter, INDArray range) {
    Integer sum = sumOf.get(parameter.start());
    if (sum != null) {
      squares[sum] += HostArrays.sumOfSquares(range);
    }
  }

  void clip(LayerParameter parameter, INDArray range) {
    double threshold = parameter.layer().getConfig().getGradientNormalizationThreshold();
    Integer sum = sumOf.get(parameter.start());
    double norm = sum == null ? 0 : Math.sqrt(squares[sum]);
    switch (kindOf(parameter)) {
      case RenormalizeL2PerLayer, RenormalizeL2PerParamType ->
          range.divi(norm == 0 ? MIN_NORM : norm);
      case ClipL2PerLayer, ClipL2PerParamType -> {
        if (norm > threshold) {
          range.muli(threshold / norm);
        }
      }
      case ClipElementWiseAbsoluteValue ->
          Nd4j.exec(
              DynamicCustomOp.builder("clipbyvalue")
                  .addInputs(range)
                  .callInplace(true)
                  .addFloatingPointArguments(-threshold, threshold)
                  .build());
      case None -> {}
    }
  }
}

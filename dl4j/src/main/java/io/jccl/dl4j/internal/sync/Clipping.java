package io.jccl.dl4j.internal.sync;

import io.jccl.dl4j.internal.network.Parameter;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** DL4J's gradient normalisation, for a gradient whose pieces lie on several ranks. */
final class Clipping {
  /** What DL4J divides by in place of a norm of zero. */
  private static final double LEAST_NORM = 1e-5;

  /** By a parameter's start, the sum of squares that it counts in: its own, or its layer's. */
  private final Map<Long, Integer> sumOf = new HashMap<>();

  private final double[] squares;

  @SuppressWarnings("ReferenceEquality") // DL4J's layers are equal by value.
  Clipping(List<Parameter> parameters) {
    int sums = 0;
    for (int i = 0; i < parameters.size(); i++) {
      Parameter parameter = parameters.get(i);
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

  private static GradientNormalization kindOf(Parameter parameter) {
    GradientNormalization kind = parameter.layer().getConfig().getGradientNormalization();
    return kind == null ? GradientNormalization.None : kind;
  }

  boolean needsNorms() {
    return squares.length > 0;
  }

  /** To be summed over the ranks, between the last {@link #measure} and the first {@link #clip}. */
  double[] squares() {
    return squares;
  }

  void reset() {
    Arrays.fill(squares, 0);
  }

  void measure(Parameter parameter, INDArray piece) {
    Integer sum = sumOf.get(parameter.start());
    if (sum != null) {
      squares[sum] += HostArrays.sumOfSquares(piece);
    }
  }

  void clip(Parameter parameter, INDArray piece) {
    double threshold = parameter.layer().getConfig().getGradientNormalizationThreshold();
    Integer sum = sumOf.get(parameter.start());
    double norm = sum == null ? 0 : Math.sqrt(squares[sum]);
    switch (kindOf(parameter)) {
      case RenormalizeL2PerLayer, RenormalizeL2PerParamType ->
          piece.divi(norm == 0 ? LEAST_NORM : norm);
      case ClipL2PerLayer, ClipL2PerParamType -> {
        if (norm > threshold) {
          piece.muli(threshold / norm);
        }
      }
      case ClipElementWiseAbsoluteValue ->
          Nd4j.exec(
              DynamicCustomOp.builder("clipbyvalue")
                  .addInputs(piece)
                  .callInplace(true)
                  .addFloatingPointArguments(-threshold, threshold)
                  .build());
      case None -> {}
    }
  }
}

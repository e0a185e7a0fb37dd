package io.jccl.ml.internal.linear;

import io.jccl.training.internal.iterative.Iterations;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The parameters that the optimizer sees, as in MLlib: the coefficients of features that are scaled
 * to a deviation of 1, with those of a feature's outputs side by side, and then any intercepts. A
 * constant feature is scaled to 0.
 *
 * @param isCentered whether the features' means are subtracted too, which speeds convergence up and
 *     changes only the intercepts
 */
record Standardization(Moments moments, int outputs, boolean hasIntercepts, boolean isCentered) {
  /** Returns the number of coefficients, which is also the index of the first intercept. */
  int coefficients() {
    return moments.features() * outputs;
  }

  int parameters() {
    return coefficients() + (hasIntercepts ? outputs : 0);
  }

  /** Returns the deviation of the feature that a coefficient belongs to. */
  double deviationOf(int coefficient) {
    return moments.deviations()[coefficient / outputs];
  }

  double[] inverseDeviations() {
    return Arrays.stream(moments.deviations(), 0, moments.features())
        .map(each -> each == 0 ? 0 : 1 / each)
        .toArray();
  }

  /** Returns the coefficient that a parameter stands for on the features' own scale. */
  double unscaled(double[] point, int feature, int output) {
    double deviation = moments.deviations()[feature];
    return deviation == 0 ? 0 : point[feature * outputs + output] / deviation;
  }

  /** Returns what centering takes off an output's margin at this point. */
  double centeringOffset(double[] point, int output) {
    double offset = 0;
    for (int feature = 0; isCentered && feature < moments.features(); feature++) {
      offset += unscaled(point, feature, output) * moments.means()[feature];
    }
    return offset;
  }

  /** Returns an output's intercept for the features as they are. */
  double intercept(double[] point, int output) {
    return (hasIntercepts ? point[coefficients() + output] : 0) - centeringOffset(point, output);
  }

  /**
   * Changes a point's intercepts from those for the features as they are to those that the
   * optimizer sees.
   */
  void centerIntercepts(double[] point) {
    for (int output = 0; hasIntercepts && output < outputs; output++) {
      point[coefficients() + output] += centeringOffset(point, output);
    }
  }

  /** Warns, as MLlib does, of a constant feature that the user may have meant as an intercept. */
  void warnOfConstantFeature(Iterations iterations) {
    if (!hasIntercepts
        && !isCentered
        && IntStream.range(0, moments.features())
            .anyMatch(each -> moments.deviations()[each] == 0 && moments.means()[each] != 0)) {
      iterations.warn(
          "A feature is constant, so its coefficient is 0. To fit an intercept, set fitIntercept.");
    }
  }
}

package io.jccl.ml.internal.optimize;

import java.util.Arrays;
import java.util.function.IntToDoubleFunction;

/**
 * A function to minimize: a loss that is a sum over the ranks, and an L2 penalty. Every rank must
 * have the same start and penalty.
 *
 * @param l2 gives the factor of half the square of each parameter
 */
public record Problem(PartialLoss loss, double[] start, IntToDoubleFunction l2, double tolerance) {
  /** One rank's part of a loss. */
  public interface PartialLoss {
    /**
     * Returns this rank's part of the loss at the point, and writes its part of the gradient into
     * an array that holds zeros. Both arrays may be longer than the parameters.
     */
    double evaluate(double[] point, double[] gradient);
  }

  /**
   * Where a minimization has ended.
   *
   * @param history the objective at the start, and after each iteration
   */
  public record Solution(double[] point, double[] history) {}

  /** MLlib's optimizers remember this many steps. */
  static final int HISTORY_LENGTH = 10;

  /**
   * Adds the penalty's derivative to the gradient, and returns the penalty, for as many parameters
   * as there are factors.
   */
  static double addL2(double[] factors, double[] point, double[] gradient) {
    double penalty = 0;
    for (int i = 0; i < factors.length; i++) {
      double derivative = factors[i] * point[i];
      gradient[i] += derivative;
      penalty += derivative * point[i];
    }
    return penalty / 2;
  }

  /** Returns the values for a range of the parameters, with zeros past their end. */
  double[] range(IntToDoubleFunction values, int first, int count) {
    double[] range = new double[count];
    Arrays.setAll(range, i -> first + i < start.length ? values.applyAsDouble(first + i) : 0);
    return range;
  }
}

package io.jccl.ml.internal.linear;

import io.jccl.ml.internal.blocks.LocalBlocks;
import io.jccl.ml.internal.optimize.Problem.PartialLoss;

/**
 * The Huber loss with a scale that is fitted too (Owen, "A robust hybrid of lasso and ridge
 * regression", 2007). The scale is one more parameter, after the others.
 */
final class HuberLoss implements PartialLoss, AutoCloseable {
  private final Standardization scaling;
  private final double epsilon;
  private final LinearLoss linear;
  private double scale;
  private double scaleGradient;

  /**
   * Makes this rank's part of the loss.
   *
   * @param epsilon the multiple of the scale from which an error counts linearly
   */
  HuberLoss(LocalBlocks rows, Standardization scaling, double epsilon) {
    this.scaling = scaling;
    this.epsilon = epsilon;
    linear = new LinearLoss(rows, scaling, this::differentiate);
  }

  @Override
  public double evaluate(double[] point, double[] gradient) {
    scale = point[scaling.parameters()];
    scaleGradient = 0;
    double loss = linear.evaluate(point, gradient);
    gradient[scaling.parameters()] = scaleGradient / scaling.moments().weight();
    return loss;
  }

  private double differentiate(double[] margins, int first, double label, double weight) {
    double error = margins[first] - label;
    double clipped =
        Math.abs(error) <= scale * epsilon ? error / scale : Math.copySign(epsilon, error);
    double byScale = weight * (1 - clipped * clipped) / 2;
    margins[first] = weight * clipped;
    scaleGradient += byScale;
    return scale * byScale + weight * clipped * error;
  }

  @Override
  public void close() {
    linear.close();
  }
}

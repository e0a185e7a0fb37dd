package io.jccl.ml.internal.transform;

import java.util.Arrays;
import java.util.function.DoubleUnaryOperator;

/** What a model's outputs for a row mean, and so how they become the values of Spark's columns. */
public enum OutputMeaning {
  /** The outputs are the scores that a softmax would be applied to. */
  SOFTMAX,
  /** The outputs are the scores that a sigmoid would be applied to, one by one. */
  SIGMOID,
  /** The outputs were trained towards 0 for "no" and 1 for "yes", and may overshoot. */
  ZERO_TO_ONE,
  /** The outputs were trained towards -1 for "no" and 1 for "yes", and may overshoot. */
  SIGNS,
  /**
   * The outputs were trained by a user's own loss. They are taken as probabilities, and {@link
   * #probabilitiesOf} refuses any outside 0 to 1.
   */
  CUSTOM,
  /** The one output is the prediction. */
  VALUE,
  /** The outputs are a Gaussian mixture's scores, then its log deviations, then its means. */
  MIXTURE;

  /**
   * Returns a score for each class. With two classes, Spark's evaluators and OneVsRest read the
   * second score alone, so it must rise with that class's probability.
   */
  public double[] rawOf(double[] outputs) {
    if (outputs.length == 1) {
      double yes = outputs[0];
      return new double[] {this == ZERO_TO_ONE || this == CUSTOM ? 1 - yes : -yes, yes};
    }
    if (outputs.length == 2 && this == SOFTMAX) {
      double margin = (outputs[1] - outputs[0]) / 2;
      return new double[] {-margin, margin};
    }
    return outputs;
  }

  /** Returns the classes' probabilities, which add up to 1. */
  public double[] probabilitiesOf(double[] raw) {
    return switch (this) {
      case SOFTMAX -> softmax(raw);
      case SIGMOID -> softmax(map(raw, OutputMeaning::logSigmoid));
      case ZERO_TO_ONE -> normalised(raw);
      case SIGNS -> normalised(map(raw, sign -> (sign + 1) / 2));
      case CUSTOM -> normalised(map(raw, OutputMeaning::requireProbability));
      case VALUE, MIXTURE -> throw new IllegalStateException("A regressor has no classes");
    };
  }

  /** Returns a regressor's prediction. */
  public double numberOf(double[] outputs) {
    if (this != MIXTURE) {
      return outputs[0];
    }
    int components = outputs.length / 3;
    double[] weights = softmax(Arrays.copyOf(outputs, components));
    double mean = 0;
    for (int i = 0; i < components; i++) {
      mean += weights[i] * outputs[2 * components + i];
    }
    return mean;
  }

  private static double logSigmoid(double score) {
    return Math.min(score, 0) - Math.log1p(Math.exp(-Math.abs(score)));
  }

  private static double requireProbability(double output) {
    if (output < 0 || output > 1) {
      throw new IllegalArgumentException(
          ("The network puts out %s, which is no probability. Set probabilityCol to \"\" and no"
                  + " thresholds, or end the network in a softmax.")
              .formatted(output));
    }
    return output;
  }

  private static double[] softmax(double[] scores) {
    double highest = Arrays.stream(scores).max().orElseThrow();
    return normalised(map(scores, score -> Math.exp(score - highest)));
  }

  /** Clamps each value to the range from 0 to 1, and scales them to a sum of 1. */
  private static double[] normalised(double[] values) {
    double[] clamped = map(values, value -> Math.max(0, Math.min(1, value)));
    double sum = Arrays.stream(clamped).sum();
    return map(clamped, value -> sum == 0 ? 1.0 / clamped.length : value / sum);
  }

  private static double[] map(double[] values, DoubleUnaryOperator function) {
    return Arrays.stream(values).map(function).toArray();
  }
}

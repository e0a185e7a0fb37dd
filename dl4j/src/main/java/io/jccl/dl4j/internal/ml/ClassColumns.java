package io.jccl.dl4j.internal.ml;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.Vectors;

/**
 * A classifier's columns, each of which may be turned off.
 *
 * @param thresholds one for each class, which divides its probability; or none
 */
public record ClassColumns(
    boolean raw, boolean probability, boolean prediction, double[] thresholds)
    implements Inference.Outputs {

  /** A sigmoid's one score m stands for -m and m, as in Spark's LogisticRegression. */
  public static double[] rawOf(double[] outputs) {
    return outputs.length == 1 ? new double[] {-outputs[0], outputs[0]} : outputs;
  }

  public static double[] probabilitiesOf(double[] raw, boolean sigmoid) {
    double[] scores = sigmoid ? new double[] {0, raw[1]} : raw;
    double highest = Arrays.stream(scores).max().orElseThrow();
    double[] powers = Arrays.stream(scores).map(score -> Math.exp(score - highest)).toArray();
    double sum = Arrays.stream(powers).sum();
    return Arrays.stream(powers).map(power -> power / sum).toArray();
  }

  @Override
  public List<Object> of(double[] outputs) {
    double[] scores = rawOf(outputs);
    double[] probabilities = probabilitiesOf(scores, outputs.length == 1);
    List<Object> values = new ArrayList<>(3);
    if (raw) {
      values.add(Vectors.dense(scores));
    }
    if (probability) {
      values.add(Vectors.dense(probabilities));
    }
    if (prediction) {
      values.add(
          (double) Vectors.dense(thresholds.length == 0 ? scores : scaled(probabilities)).argmax());
    }
    return values;
  }

  private double[] scaled(double[] probabilities) {
    double[] scaled = new double[probabilities.length];
    Arrays.setAll(scaled, i -> probabilities[i] == 0 ? 0 : probabilities[i] / thresholds[i]);
    return scaled;
  }
}

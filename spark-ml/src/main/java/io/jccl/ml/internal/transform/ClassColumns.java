package io.jccl.ml.internal.transform;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.Vectors;

/**
 * Makes a classifier's columns, each of which may be turned off.
 *
 * @param thresholds one number for each class, by which its probability is divided; or none
 */
public record ClassColumns(
    OutputMeaning meaning,
    boolean raw,
    boolean probability,
    boolean prediction,
    double[] thresholds)
    implements Inference.Outputs {

  @Override
  public List<Object> of(double[] outputs) {
    double[] scores = meaning.rawOf(outputs);
    List<Object> values = new ArrayList<>(3);
    if (raw) {
      values.add(Vectors.dense(scores));
    }
    if (probability) {
      values.add(Vectors.dense(meaning.probabilitiesOf(scores)));
    }
    if (prediction) {
      double[] ranked = thresholds.length == 0 ? scores : scaled(meaning.probabilitiesOf(scores));
      values.add((double) Vectors.dense(ranked).argmax());
    }
    return values;
  }

  private double[] scaled(double[] probabilities) {
    double[] scaled = new double[probabilities.length];
    Arrays.setAll(scaled, i -> probabilities[i] == 0 ? 0 : probabilities[i] / thresholds[i]);
    return scaled;
  }
}

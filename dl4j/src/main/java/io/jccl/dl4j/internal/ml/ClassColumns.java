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
    Link link, boolean raw, boolean probability, boolean prediction, double[] thresholds)
    implements Inference.Outputs {

  @Override
  public List<Object> of(double[] outputs) {
    double[] scores = link.rawOf(outputs);
    List<Object> values = new ArrayList<>(3);
    if (raw) {
      values.add(Vectors.dense(scores));
    }
    if (probability) {
      values.add(Vectors.dense(link.probabilitiesOf(scores)));
    }
    if (prediction) {
      double[] ranked = thresholds.length == 0 ? scores : scaled(link.probabilitiesOf(scores));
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

package io.jccl.training.internal.model;

import io.jccl.training.internal.state.StateArray;
import java.io.Serializable;
import java.util.Random;

/**
 * Two numbers that tell one set of weights from another. A hash would not do, because another
 * processor may round the weights of one seed differently. Checkpoints hold both numbers.
 *
 * @param norm the Euclidean norm, which is not finite if any weight is not
 * @param projection the sum of the weights, each multiplied by 1 or -1 from a fixed random
 *     sequence. The norms of two large random networks are nearly equal, but their projections are
 *     about a norm apart
 */
public record WeightsFingerprint(double norm, double projection) implements Serializable {
  private static final int PIECE_LENGTH = StateArray.PIECE_BYTES / Double.BYTES;

  public static WeightsFingerprint of(TrainableModel model) {
    long count = model.replicaFactory().weightCount();
    // The sequence of java.util.Random is part of Java's specification, so it never changes.
    var signs = new Random(1);
    double squares = 0;
    double projection = 0;
    for (long start = 0; start < count; start += PIECE_LENGTH) {
      double[] weights = model.weights(start, (int) Math.min(PIECE_LENGTH, count - start));
      int bits = 0;
      for (int i = 0; i < weights.length; i++) {
        bits = i % Integer.SIZE == 0 ? signs.nextInt() : bits >>> 1;
        squares += weights[i] * weights[i];
        projection += weights[i] * (1 - 2 * (bits & 1));
      }
    }
    return new WeightsFingerprint(Math.sqrt(squares), projection);
  }
}

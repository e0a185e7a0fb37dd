package io.jccl.dl4j.internal.network;

import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.Serializable;
import java.nio.DoubleBuffer;
import java.util.Random;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Two numbers that tell one set of weights from another. A hash would not do, because another
 * processor may round the weights of one seed differently. Checkpoints hold both numbers.
 *
 * @param norm the Euclidean norm, which is not finite if any weight is not
 * @param projection the sum of the weights under fixed random signs. The norms of two large random
 *     networks are nearly equal, but their projections are about a norm apart
 */
public record WeightsFingerprint(double norm, double projection) implements Serializable {
  private static final int PIECE_LENGTH = StateArray.PIECE_BYTES / Double.BYTES;

  public static WeightsFingerprint of(Network network) {
    INDArray weights = network.model().params();
    // The sequence of java.util.Random is part of Java's specification, so it never changes.
    var signs = new Random(1);
    double squares = 0;
    double projection = 0;
    for (long start = 0; start < weights.length(); start += PIECE_LENGTH) {
      long length = Math.min(PIECE_LENGTH, weights.length() - start);
      try (INDArray piece = Nd4j.createUninitialized(DataType.DOUBLE, length)) {
        piece.assign(weights.get(interval(start, start + length)));
        DoubleBuffer values = Network.bytesOf(piece).asDoubleBuffer();
        int bits = 0;
        for (int i = 0; i < length; i++) {
          bits = i % Integer.SIZE == 0 ? signs.nextInt() : bits >>> 1;
          double weight = values.get(i);
          squares += weight * weight;
          projection += weight * (1 - 2 * (bits & 1));
        }
      }
    }
    return new WeightsFingerprint(Math.sqrt(squares), projection);
  }
}

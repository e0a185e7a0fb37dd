package io.jccl.ml.internal.linear;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.ml.internal.blocks.BlockSpec;
import io.jccl.ml.internal.blocks.LocalBlocks;
import io.jccl.ml.internal.blocks.ModelSize;
import io.jccl.ml.internal.blocks.RowBlock;
import java.util.Arrays;
import java.util.Iterator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The weighted mean and standard deviation of each feature and of the label, over the rows of all
 * ranks. The deviation is MLlib's, which is unbiased for reliability weights.
 *
 * @param weight the sum of the rows' weights
 * @param means has an element for each feature, and then one for the label
 */
record Moments(double weight, double[] means, double[] deviations) {
  /**
   * The sums are taken again, about the mean, if the squares about their first center exceed those
   * about the mean by more than this factor. The variance would otherwise lose too many digits.
   */
  private static final double MOST_CANCELLATION = 1e6;

  int features() {
    return means.length - 1;
  }

  double labelMean() {
    return means[features()];
  }

  double labelDeviation() {
    return deviations[features()];
  }

  /**
   * Every rank must call this. The sums are of differences from one of the rows, so a constant
   * column gets a deviation of exactly 0.
   *
   * @throws IllegalArgumentException if no row has any weight, or the sums overflow
   */
  static Moments of(LocalBlocks rows, BlockSpec spec) {
    ModelSize.require(rows.features(), 1, 6);
    var sums = new ShiftedSums(rows, firstCountingRow(rows, spec));
    if (sums.losesDigits()) {
      sums = new ShiftedSums(rows, sums.moments().means);
    }
    Moments moments = sums.moments();
    if (Double.isInfinite(sums.weights[1])) {
      throw BlockSpec.overflow(spec.weight());
    }
    for (int column = 0; column <= rows.features(); column++) {
      if (!Double.isFinite(sums.squares[column])) {
        throw BlockSpec.overflow(column < rows.features() ? spec.features() : spec.label());
      }
    }
    return moments;
  }

  /** Returns the features and the label of the first row whose weight is not 0. */
  private static double[] firstCountingRow(LocalBlocks rows, BlockSpec spec) {
    long ownId = Long.MAX_VALUE;
    double[] values = new double[rows.features() + 1];
    for (Iterator<RowBlock> blocks = rows.iterator();
        ownId == Long.MAX_VALUE && blocks.hasNext(); ) {
      RowBlock block = blocks.next();
      int row =
          IntStream.range(0, block.rows())
              .filter(each -> block.weight(each) > 0)
              .findFirst()
              .orElse(-1);
      if (row >= 0) {
        ownId = block.id(row);
        System.arraycopy(block.denseRow(row), 0, values, 0, rows.features());
        values[rows.features()] = block.label(row);
      }
    }
    Communicator communicator = rows.communicator();
    long id = communicator.allReduce(ownId, ReduceOp.MIN);
    if (id == Long.MAX_VALUE) {
      throw BlockSpec.refusal(spec.weight(), "only zeros", "a row that counts");
    }
    communicator.broadcast(
        Buffer.of(values),
        (int) communicator.allReduce(id == ownId ? communicator.rank() : 0, ReduceOp.MAX));
    return values;
  }

  /** The weighted sums of each column's differences from a center, and of their squares. */
  private static final class ShiftedSums {
    private final double[] center;
    private final double[] sums;
    private final double[] squares;

    /** These are the sums of the weights and of their squares. */
    private final double[] weights = new double[2];

    ShiftedSums(LocalBlocks rows, double[] center) {
      this.center = center;
      sums = new double[center.length];
      squares = new double[center.length];
      // A sparse row that stores no value for a feature has a 0 there, and those zeros are added at
      // the end.
      double sparseWeight = 0;
      double[] storedWeight = new double[rows.features()];
      for (RowBlock block : rows) {
        for (int row = 0; row < block.rows(); row++) {
          double weight = block.weight(row);
          add(rows.features(), block.label(row), weight);
          weights[0] += weight;
          weights[1] += weight * weight;
          sparseWeight += block.isDense() ? 0 : weight;
        }
        addValues(block, storedWeight);
      }
      for (int feature = 0; feature < storedWeight.length; feature++) {
        add(feature, 0, sparseWeight - storedWeight[feature]);
      }
      Stream.of(sums, squares, weights)
          .forEach(each -> rows.communicator().allReduce(each, ReduceOp.SUM));
    }

    private void addValues(RowBlock block, double[] storedWeight) {
      double[] values = block.values();
      if (block.isDense()) {
        for (int row = 0, i = 0; row < block.rows(); row++) {
          double weight = block.weight(row);
          for (int feature = 0; feature < storedWeight.length; feature++) {
            add(feature, values[i++], weight);
          }
        }
        return;
      }
      int[] indices = block.indices();
      char[] rowIndices = block.rowIndices();
      for (int i = 0; i < block.nonZeros(); i++) {
        double weight = block.weight(rowIndices[i]);
        add(indices[i], values[i], weight);
        storedWeight[indices[i]] += weight;
      }
    }

    private void add(int column, double value, double weight) {
      double difference = value - center[column];
      sums[column] += weight * difference;
      squares[column] += weight * difference * difference;
    }

    private double squaresAboutMean(int column) {
      return Math.max(0, squares[column] - sums[column] * (sums[column] / weights[0]));
    }

    boolean losesDigits() {
      return IntStream.range(0, center.length)
          .anyMatch(column -> squares[column] > MOST_CANCELLATION * squaresAboutMean(column));
    }

    Moments moments() {
      double divisor = weights[0] - weights[1] / weights[0];
      double[] means = new double[center.length];
      double[] deviations = new double[center.length];
      Arrays.setAll(means, column -> center[column] + sums[column] / weights[0]);
      Arrays.setAll(
          deviations, column -> divisor > 0 ? Math.sqrt(squaresAboutMean(column) / divisor) : 0);
      return new Moments(weights[0], means, deviations);
    }
  }
}

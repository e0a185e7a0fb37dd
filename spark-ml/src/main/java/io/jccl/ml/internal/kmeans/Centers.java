package io.jccl.ml.internal.kmeans;

import io.jccl.ml.internal.blocks.BlockProducts;
import io.jccl.ml.internal.blocks.ModelSize;
import io.jccl.ml.internal.blocks.RowBlock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;

/**
 * A set of centers, and the search for the nearest one to each row. A distance is the squared
 * Euclidean one, or the cosine distance. Both follow from the products of rows and centers, and
 * from their lengths. The label of each row in a block is that row's squared length.
 */
final class Centers {

  /** A squared distance from products may be wrong by this fraction of the two squared lengths. */
  private static final double PRODUCT_ERROR = 1e-13;

  /**
   * Below this fraction of those lengths, that error would show in the cost, so the distance is
   * computed from differences.
   */
  private static final double LEAST_TRUSTED = 1e-5;

  /** Gets a row's nearest center, which is the first of equally near ones. */
  @FunctionalInterface
  interface NearestVisitor {
    void visit(RowBlock block, int row, int center, double distance);
  }

  private final boolean isCosine;
  private final int features;
  private final int count;

  /** The matrix has a row for each feature, and a column for each center. */
  private final double[] matrix;

  private final double[] squaredNorms;
  private final int[] nonZeros;

  Centers(List<Vector> vectors, boolean isCosine) {
    this.isCosine = isCosine;
    features = vectors.get(0).size();
    count = vectors.size();
    matrix = new double[ModelSize.require(features, count, 2)];
    squaredNorms = new double[count];
    nonZeros = new int[count];
    for (int center = 0; center < count; center++) {
      set(center, vectors.get(center).toArray(), 0);
    }
  }

  /** Returns the centers of a {@link #matrix}. */
  static Centers ofMatrix(double[] matrix, int count, boolean isCosine) {
    List<Vector> vectors = new ArrayList<>();
    for (int center = 0; center < count; center++) {
      int column = center;
      double[] values = new double[matrix.length / count];
      Arrays.setAll(values, feature -> matrix[feature * count + column]);
      vectors.add(Vectors.dense(values));
    }
    return new Centers(vectors, isCosine);
  }

  /** Returns the matrix itself, which changes when the centers do. */
  double[] matrix() {
    return matrix;
  }

  int count() {
    return count;
  }

  int features() {
    return features;
  }

  double[] get(int center) {
    double[] values = new double[features];
    Arrays.setAll(values, feature -> matrix[feature * count + center]);
    return values;
  }

  /** Moves all centers. The array begins with their new values, one center after the other. */
  void setAll(double[] values) {
    for (int center = 0; center < count; center++) {
      set(center, values, center * features);
    }
  }

  private void set(int center, double[] values, int start) {
    double squaredNorm = 0;
    int stored = 0;
    for (int feature = 0; feature < features; feature++) {
      double value = values[start + feature];
      matrix[feature * count + center] = value;
      squaredNorm += value * value;
      stored += value == 0 ? 0 : 1;
    }
    squaredNorms[center] = squaredNorm;
    nonZeros[center] = stored;
  }

  /** Visits all of this rank's rows, in order. The products must have an output for each center. */
  void forEachNearest(BlockProducts blocks, NearestVisitor visitor) {
    double[] inverseNorms = Arrays.stream(squaredNorms).map(each -> 1 / Math.sqrt(each)).toArray();
    blocks.multiply(
        matrix,
        (block, firstRow, rows, products) -> {
          for (int row = 0; row < rows; row++) {
            if (isCosine) {
              visitByAngle(block, firstRow + row, products, row * count, inverseNorms, visitor);
            } else {
              visitByDistance(block, firstRow + row, products, row * count, visitor);
            }
          }
        });
  }

  private void visitByAngle(
      RowBlock block,
      int row,
      double[] products,
      int first,
      double[] inverseNorms,
      NearestVisitor visitor) {
    int nearest = 0;
    double longest = Double.NEGATIVE_INFINITY;
    for (int center = 0; center < count; center++) {
      double projection = products[first + center] * inverseNorms[center];
      if (projection > longest) {
        longest = projection;
        nearest = center;
      }
    }
    visitor.visit(block, row, nearest, Math.max(0, 1 - longest / Math.sqrt(block.label(row))));
  }

  private void visitByDistance(
      RowBlock block, int row, double[] products, int first, NearestVisitor visitor) {
    double rowNorm = block.label(row);
    int nearest = 0;
    double least = Double.POSITIVE_INFINITY;
    for (int center = 0; center < count; center++) {
      double distance = rowNorm + squaredNorms[center] - 2 * products[first + center];
      if (distance < least) {
        least = distance;
        nearest = center;
      }
    }
    if (least < LEAST_TRUSTED * (rowNorm + squaredNorms[nearest])) {
      double limit = least + PRODUCT_ERROR * (rowNorm + squaredNorms[nearest]);
      least = Double.POSITIVE_INFINITY;
      for (int center = 0; center < count; center++) {
        double norms = rowNorm + squaredNorms[center];
        double distance =
            (1 - PRODUCT_ERROR) * norms - 2 * products[first + center] <= limit
                ? exactDistance(block, row, center)
                : least;
        if (distance < least) {
          least = distance;
          nearest = center;
        }
      }
    }
    visitor.visit(block, row, nearest, least);
  }

  /** A sparse row is made dense only if the center has values where the row has none. */
  private double exactDistance(RowBlock block, int row, int center) {
    if (block.isDense()) {
      return distanceOfDense(block.values(), block.start(row), center);
    }
    double distance = 0;
    int commonNonZeros = 0;
    for (int i = block.start(row); i < block.start(row + 1); i++) {
      double value = matrix[block.indices()[i] * count + center];
      double difference = block.values()[i] - value;
      distance += difference * difference;
      commonNonZeros += value == 0 ? 0 : 1;
    }
    if (commonNonZeros == nonZeros[center]) {
      return distance;
    }
    double[] dense = new double[features];
    block.addRowTo(dense, 0, row, 1);
    return distanceOfDense(dense, 0, center);
  }

  private double distanceOfDense(double[] values, int start, int center) {
    double distance = 0;
    for (int feature = 0; feature < features; feature++) {
      double difference = values[start + feature] - matrix[feature * count + center];
      distance += difference * difference;
    }
    return distance;
  }

  /**
   * Returns whether a center would move by at most the tolerance, if it were set to the values from
   * {@code start} on.
   */
  boolean isWithin(double tolerance, int center, double[] values, int start) {
    if (!isCosine) {
      return distanceOfDense(values, start, center) <= tolerance * tolerance;
    }
    double product = 0;
    double squaredNorm = 0;
    for (int feature = 0; feature < features; feature++) {
      double value = values[start + feature];
      product += value * matrix[feature * count + center];
      squaredNorm += value * value;
    }
    return 1 - product / Math.sqrt(squaredNorms[center]) / Math.sqrt(squaredNorm) <= tolerance;
  }
}

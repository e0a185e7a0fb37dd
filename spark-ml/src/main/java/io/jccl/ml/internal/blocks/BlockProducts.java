package io.jccl.ml.internal.blocks;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Multiplies a rank's rows by a matrix with a row for each feature and a column for each output,
 * such as a class or a center. All matrices are stored row by row. OpenBLAS takes the dense blocks,
 * and the loops here the sparse ones.
 */
public final class BlockProducts implements AutoCloseable {
  /**
   * A block is cut into slices that have at most this many products, which bounds the memory that
   * many outputs take.
   */
  private static final int MOST_PRODUCTS = 1 << 17;

  /** Gets the products of a slice of a block's rows. */
  @FunctionalInterface
  public interface SliceVisitor {
    /**
     * Takes the products of the rows from {@code firstRow} on.
     *
     * @param products has {@code outputs} numbers for each row of the slice, which the visitor may
     *     overwrite
     */
    void visit(RowBlock block, int firstRow, int rows, double[] products);
  }

  private final LocalBlocks blocks;
  private final int outputs;
  private final int sliceRows;
  private final double[] products;
  private final @Nullable DenseProducts dense;

  public BlockProducts(LocalBlocks blocks, int outputs) {
    this.blocks = blocks;
    this.outputs = outputs;
    sliceRows = Math.max(1, Math.min(blocks.mostRows(), MOST_PRODUCTS / outputs));
    products = new double[sliceRows * outputs];
    int denseRows = Math.min(sliceRows, blocks.mostDenseRows());
    dense = denseRows == 0 ? null : new DenseProducts(denseRows, blocks.features(), outputs);
  }

  /** Gives the visitor the products of all of this rank's rows. */
  public void multiply(double[] matrix, SliceVisitor visitor) {
    pass(matrix, visitor, null);
  }

  /**
   * As {@link #multiply}, and then adds to the sum the transposed rows times what the visitor has
   * left in place of the products. If that is the derivative of a loss by the products, the sum
   * gets the derivative by the matrix.
   */
  public void multiplyAndAddTransposed(double[] matrix, SliceVisitor visitor, double[] sum) {
    pass(matrix, visitor, sum);
  }

  private void pass(double[] matrix, SliceVisitor visitor, double @Nullable [] sum) {
    if (dense != null) {
      dense.setMatrix(matrix);
    }
    for (RowBlock block : blocks) {
      for (int first = 0; first < block.rows(); first += sliceRows) {
        int rows = Math.min(sliceRows, block.rows() - first);
        if (block.isDense()) {
          requireNonNull(dense).multiply(block, first, rows, products);
        } else {
          multiplySparse(block, first, rows, matrix);
        }
        visitor.visit(block, first, rows, products);
        if (sum != null && block.isDense()) {
          requireNonNull(dense).addTransposed(rows, products);
        } else if (sum != null) {
          addSparseTransposed(block, first, rows, sum);
        }
      }
    }
    if (dense != null && sum != null) {
      dense.moveSumTo(sum);
    }
  }

  /**
   * A block has fewer rows than {@link #MOST_PRODUCTS}, so with one output it is always one slice.
   */
  private void multiplySparse(RowBlock block, int first, int rows, double[] matrix) {
    double[] values = block.values();
    int[] indices = block.indices();
    char[] rowIndices = block.rowIndices();
    int count = block.nonZeros();
    Arrays.fill(products, 0, rows * outputs, 0);
    if (outputs == 1) {
      for (int i = 0; i < count; i++) {
        products[rowIndices[i]] += values[i] * matrix[indices[i]];
      }
      return;
    }
    for (int i = 0; i < count; i++) {
      int row = rowIndices[i] - first;
      if (row >= 0 && row < rows) {
        addMultiple(values[i], matrix, indices[i] * outputs, products, row * outputs);
      }
    }
  }

  private void addSparseTransposed(RowBlock block, int first, int rows, double[] sum) {
    double[] values = block.values();
    int[] indices = block.indices();
    char[] rowIndices = block.rowIndices();
    int count = block.nonZeros();
    if (outputs == 1) {
      for (int i = 0; i < count; i++) {
        sum[indices[i]] += values[i] * products[rowIndices[i]];
      }
      return;
    }
    for (int i = 0; i < count; i++) {
      int row = rowIndices[i] - first;
      if (row >= 0 && row < rows) {
        addMultiple(values[i], products, row * outputs, sum, indices[i] * outputs);
      }
    }
  }

  private void addMultiple(double factor, double[] source, int from, double[] target, int to) {
    for (int output = 0; output < outputs; output++) {
      target[to + output] += factor * source[from + output];
    }
  }

  @Override
  public void close() {
    if (dense != null) {
      dense.close();
    }
  }
}

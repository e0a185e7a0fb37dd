package io.jccl.ml.internal.linear;

import static io.jccl.internal.settings.Settings.quote;

import io.jccl.ReduceOp;
import io.jccl.ml.internal.blocks.BlockSpec;
import io.jccl.ml.internal.blocks.LocalBlocks;
import io.jccl.ml.internal.blocks.ModelSize;
import io.jccl.ml.internal.blocks.RowBlock;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The classes of the rows of all ranks.
 *
 * @param weights the sum of the weights of each class, up to the last one that has any
 * @param classes the number that the label's ML attribute declares, or else that of the weights
 */
record ClassWeights(double[] weights, int classes) {
  /**
   * Every rank must call this.
   *
   * @param declared the classes of the label's ML attribute, if it has any
   */
  static ClassWeights of(LocalBlocks rows, BlockSpec spec, @Nullable Integer declared) {
    double largest = 0;
    for (RowBlock block : rows) {
      for (int row = 0; row < block.rows(); row++) {
        largest = block.weight(row) > 0 ? Math.max(largest, block.label(row)) : largest;
      }
    }
    int found = (int) rows.communicator().allReduce(largest, ReduceOp.MAX) + 1;
    if (declared != null && declared < found) {
      throw BlockSpec.refusal(
          spec.label(),
          "the class " + (found - 1),
          "only the %d classes that its ML attribute declares".formatted(declared));
    }
    int classes = Objects.requireNonNullElse(declared, found);
    try {
      ModelSize.require(rows.features() + 1L, classes, 2);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Column %s has %d classes. %s".formatted(quote(spec.label()), classes, e.getMessage()),
          e);
    }
    double[] weights = new double[found];
    for (RowBlock block : rows) {
      for (int row = 0; row < block.rows(); row++) {
        if (block.weight(row) > 0) {
          weights[(int) block.label(row)] += block.weight(row);
        }
      }
    }
    rows.communicator().allReduce(weights, ReduceOp.SUM);
    return new ClassWeights(weights, classes);
  }

  /**
   * Returns whether all rows that count have one class, which is then the last of {@link #weights}.
   */
  boolean isConstant() {
    return Arrays.stream(weights).filter(weight -> weight > 0).count() == 1;
  }
}

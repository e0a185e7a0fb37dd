package io.jccl.ml.internal.blocks;

import static io.jccl.internal.settings.Settings.quote;

import java.io.Serializable;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;

/**
 * Says which columns a fit reads, and how their rows are packed.
 *
 * @param label is not read unless the rule has a label
 * @param weight empty if every row counts once
 * @param maxBlockMib bounds a block, unless one row is larger; 0 leaves the size to JCCL
 * @param stacksDenseRows whether a block may be a dense matrix, for OpenBLAS
 */
public record BlockSpec(
    String features,
    String label,
    LabelRule labelRule,
    String weight,
    double maxBlockMib,
    boolean stacksDenseRows)
    implements Serializable {
  /** These are the positions of the columns that {@link #select} returns. */
  static final int LABEL = 0;

  static final int WEIGHT = 1;
  static final int FEATURES = 2;

  /**
   * A block of just under 1 MiB fills one region of the G1 collector, whereas one just over it
   * would take two regions and leave one almost empty.
   */
  private static final long DEFAULT_BLOCK_BYTES = (1 << 20) - 64;

  private static final long LARGEST_DEFAULT_BYTES = 16 << 20;
  private static final long LARGEST_BLOCK_BYTES = 1 << 30;

  /**
   * Returns the most bytes of a block like this one. Every block that is ordered by feature costs a
   * sweep through the coefficients, so by default it may be as large as those are.
   */
  long maxBytesOf(RowBlock.Header block) {
    if (maxBlockMib > 0) {
      return Math.min(LARGEST_BLOCK_BYTES, (long) (maxBlockMib * (1 << 20)));
    }
    long coefficientBytes =
        ordersByFeature() && !block.isDense() ? (long) block.features() * Double.BYTES : 0;
    return Math.max(DEFAULT_BLOCK_BYTES, Math.min(coefficientBytes, LARGEST_DEFAULT_BYTES));
  }

  /**
   * Returns whether a sparse block's values are ordered by bands of features, and not by rows. A
   * product then sweeps through the coefficients once, where each row would jump about in them.
   * Only labelled rows are ordered by feature, since k-means has to read single rows.
   */
  boolean ordersByFeature() {
    return labelRule.readsColumn();
  }

  /** Names are resolved as MLlib resolves them, so a dot leads into a struct. */
  Dataset<Row> select(Dataset<?> data) {
    Column vectors = functions.col(features);
    boolean isArray = data.select(vectors).schema().apply(0).dataType() instanceof ArrayType;
    return data.select(
        labelRule.readsColumn() ? functions.col(label).cast("double") : functions.lit(0.0),
        weight.isEmpty() ? functions.lit(1.0) : functions.col(weight).cast("double"),
        isArray ? vectors.cast("array<double>") : vectors);
  }

  public static IllegalArgumentException refusal(String column, Object found, String expected) {
    return new IllegalArgumentException(
        "Column %s holds %s; expected %s".formatted(quote(column), found, expected));
  }

  public static IllegalArgumentException overflow(String column) {
    return refusal(column, "numbers whose squares overflow", "smaller ones");
  }

  IllegalArgumentException mixedSizes(int one, int other) {
    return refusal(features, "vectors of %d and of %d values".formatted(one, other), "one size");
  }
}

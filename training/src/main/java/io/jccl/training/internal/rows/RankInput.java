package io.jccl.training.internal.rows;

import java.nio.ByteBuffer;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** All the data that a cluster gives to one rank of a fit. */
public record RankInput(RowFormat format, RowSource training, @Nullable RowSource validation) {
  /**
   * Packed rows for one rank. The iterator throws IllegalArgumentException when it gets to a bad
   * row.
   *
   * @param scattered whether the cluster has spread the rows over the ranks at random. They are
   *     then all at hand once the first one is, and the ranks even out their counts
   */
  public record RowSource(Iterator<ByteBuffer> rows, boolean scattered) {}
}

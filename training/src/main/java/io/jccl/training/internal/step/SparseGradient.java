package io.jccl.training.internal.step;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.SparseRows;
import io.jccl.training.internal.model.EmbeddingTable;
import io.jccl.training.internal.model.FlatArrays;
import io.jccl.training.internal.model.Replica;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/**
 * The gradient of one embedding table, of which only the used rows are kept and sent. The table's
 * part of the flat gradient is zero, except for the rows that a backward pass has just written, and
 * for the sums of all ranks during an update.
 */
final class SparseGradient implements AutoCloseable {
  private final EmbeddingTable table;
  private final Replica replica;
  private final Buffer gradient;

  /** These are the rows of the step's batches so far. */
  private final List<SparseRows> added = new ArrayList<>();

  private long[] summedRows = {};

  SparseGradient(EmbeddingTable table, Replica replica) {
    this.table = table;
    this.replica = replica;
    gradient = table.sliceOf(replica.gradient());
  }

  EmbeddingTable table() {
    return table;
  }

  /**
   * Moves the rows of a replica's last backward pass out of its flat gradient, and says if they are
   * finite.
   */
  boolean addBatch(Replica source) {
    long[] used = source.usedRows(table);
    Buffer written = table.sliceOf(source.gradient());
    Buffer values = allocate(used.length);
    added.add(SparseRows.of(table.rows(), table.width(), used, values));
    table.gather(written, used, values);
    table.scatter(written, used, null);
    return FlatArrays.hasFiniteSquares(values);
  }

  /** Drops the rows of the last backward pass. */
  void skipBatch() {
    table.scatter(gradient, replica.usedRows(table), null);
  }

  /** Writes the sum of all ranks' rows into the flat gradient. It is collective. */
  void exchange(Communicator communicator) {
    long[] indices = added.stream().flatMapToLong(rows -> LongStream.of(rows.indices())).toArray();
    try (var own = SparseRows.of(table.rows(), table.width(), indices, allocate(indices.length))) {
      long end = 0;
      for (SparseRows rows : added) {
        rows.values().copyTo(own.values().slice(end, rows.values().count()));
        end += rows.values().count();
      }
      dropAdded();
      try (SparseRows sum = communicator.allReduceSparse(own)) {
        summedRows = sum.indices();
        table.scatter(gradient, summedRows, sum.values());
      }
    }
  }

  /** Returns the rows that any rank has used in the last exchange, in rising order. */
  long[] summedRows() {
    return summedRows;
  }

  /**
   * Sets the flat gradient back to zero after an update.
   *
   * @param anyRow whether the optimizer may have written to rows that were not used
   */
  void endStep(boolean anyRow) {
    if (anyRow) {
      FlatArrays.fill(gradient, 0);
    } else {
      table.scatter(gradient, summedRows, null);
    }
  }

  /** Forgets the step's batches. */
  void dropAdded() {
    added.forEach(SparseRows::close);
    added.clear();
  }

  private Buffer allocate(int rows) {
    return Buffer.allocate(gradient.type(), (long) rows * table.width());
  }

  @Override
  public void close() {
    dropAdded();
  }
}

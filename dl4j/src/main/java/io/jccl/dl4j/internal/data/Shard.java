package io.jccl.dl4j.internal.data;

import static java.util.Objects.requireNonNull;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.dl4j.internal.data.Placement.Source;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** One rank's rows, of which there may be none, and what the ranks know of all rows. */
public final class Shard implements AutoCloseable {
  /** By default Spark leaves two fifths of the heap to its tasks' own objects; rows get half. */
  private static final Semaphore EXECUTORS_BUDGET =
      new Semaphore(kibOf(Runtime.getRuntime().maxMemory() / 5));

  /**
   * The rows of all ranks.
   *
   * @param hash depends on the rows' values alone
   * @param orderHash depends also on which rank has them, in which order
   * @param mostRows those of the rank that has the most
   */
  public record Totals(long rows, long hash, long orderHash, long mostRows, double weight) {}

  private final RowLayout layout;
  private final RowStore store;
  private long rows;
  private long hash;
  private long orderHash;
  private double weight;
  private @Nullable Totals totals;

  public Shard(RowLayout layout, Semaphore budgetKib) {
    this.layout = layout;
    store = new RowStore(budgetKib);
  }

  /** A budget of so many bytes, or else the one that all ranks of this executor share. */
  public static Semaphore budget(@Nullable Long bytes) {
    return bytes == null ? EXECUTORS_BUDGET : new Semaphore(kibOf(bytes));
  }

  private static int kibOf(long bytes) {
    return (int) Math.min(Integer.MAX_VALUE, bytes / 1024);
  }

  /** Collective. The name is what an error calls the data. */
  public void load(Source source, String name, Communicator communicator) {
    orderHash = communicator.rank();
    if (source.scattered()) {
      Dealer.deal(source.rows(), communicator, this::add);
    } else {
      source.rows().forEachRemaining(this::add);
    }
    store.flush();
    long[] sums = {rows, hash, orderHash};
    long[] most = {rows};
    double[] weights = {weight};
    communicator.allReduce(sums, ReduceOp.SUM);
    communicator.allReduce(most, ReduceOp.MAX);
    communicator.allReduce(weights, ReduceOp.SUM);
    totals = new Totals(sums[0], sums[1], sums[2], most[0], weights[0]);
    if (sums[0] == 0) {
      throw new IllegalArgumentException(name + " is empty");
    }
    Column weighing = layout.weight();
    if (weighing != null && weights[0] == 0) {
      throw weighing.bad("only zeros, so that no row counts");
    }
  }

  private void add(ByteBuffer row) {
    long rowHash = Hashes.of(row);
    rows++;
    hash += rowHash;
    orderHash = 31 * orderHash + rowHash;
    weight += layout.weightOf(row);
    store.add(row);
  }

  public Totals totals() {
    return requireNonNull(totals);
  }

  public RowLayout layout() {
    return layout;
  }

  public long rows() {
    return rows;
  }

  public long spilledBytes() {
    return store.spilledBytes();
  }

  /**
   * This rank's rows, but for the first so many. Weights are scaled to a mean of 1 over all rows.
   *
   * @param passRows the most rows at once; a larger batch comes in several parts
   * @param order null for that in which the rows came
   */
  public Batches batches(int batchSize, int passRows, @Nullable Random order, long skippedRows) {
    long skipped = Math.min(rows, skippedRows);
    double weightScale = totals().rows() / totals().weight();
    return new Batches(
        layout, weightScale, store.rows(order), skipped, rows - skipped, batchSize, passRows);
  }

  @Override
  public void close() throws IOException {
    store.close();
  }
}

package io.jccl.training.internal.rows;

import static java.util.Objects.requireNonNull;

import io.jccl.Communicator;
import io.jccl.ReduceOp;
import io.jccl.internal.launch.RankContext;
import io.jccl.training.internal.rows.RankInput.RowSource;
import io.jccl.training.internal.state.ScratchFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one rank's {@link RowShares}, and the totals over the rows of all ranks. A share may
 * be empty.
 */
public final class LocalRows implements AutoCloseable {
  /**
   * Figures for the rows of all ranks.
   *
   * @param hash a hash that depends on the rows' values alone
   * @param orderHash a hash that also depends on which share has each row, and in which order
   * @param mostRows the rows of the share that has the most
   * @param mostSteps the longest length in each of the {@link RowFormat#tensors}, which is 1 for a
   *     tensor that is no sequence
   * @param isRagged whether any two rows' sequences differ in length
   * @param weight the sum of the rows' weights, which are 1 if the rows have none
   */
  public record Totals(
      long rows,
      long hash,
      long orderHash,
      long mostRows,
      int[] mostSteps,
      boolean isRagged,
      double weight) {}

  private static final class Share {
    final RowStore store;
    long rows;
    long orderHash;

    Share(RowStore store, int number) {
      this.store = store;
      orderHash = number;
    }
  }

  private final RowFormat format;
  private final RowShares shares;
  private final List<TensorFormat> tensors;
  private final int[] mostSteps;
  private final int[] leastSteps;
  private final int lengthBytes;
  private final List<Share> own = new ArrayList<>();

  /** Every epoch uses these again, so that no step allocates. */
  private final List<Batch> freeBatches = new ArrayList<>();

  private long hash;
  private double weight;
  private @Nullable Totals totals;

  public LocalRows(
      RowFormat format, RowShares shares, Semaphore budgetKib, ScratchFile.Factory files) {
    this.shares = shares;
    this.format = format;
    tensors = format.tensors();
    mostSteps = new int[tensors.size()];
    leastSteps = new int[tensors.size()];
    Arrays.fill(leastSteps, Integer.MAX_VALUE);
    lengthBytes = format.lengthBytes();
    for (int i = 0; i < shares.own(); i++) {
      own.add(new Share(new RowStore(budgetKib, files, lengthBytes), shares.first() + i));
    }
  }

  /**
   * Reads the source of each of this rank's shares to its end. Every rank must call this.
   *
   * <p>The ranks wait for each other once the cluster has computed their rows. That wait would
   * otherwise fall into a collective call, which has a timeout.
   *
   * @param name what an error calls the data
   */
  public void load(List<RowSource> sources, String name, RankContext context) {
    Communicator communicator = context.communicator();
    if (sources.get(0).scattered()) {
      List<Iterator<ByteBuffer>> fetched = new ArrayList<>();
      for (RowSource source : sources) {
        // Asking for the first row waits until the cluster has computed all rows of the source.
        fetched.add(source.rows().hasNext() ? source.rows() : Collections.emptyIterator());
      }
      context.awaitOtherRanksInput();
      RowBalancer.balance(
          fetched, lengthBytes, shares, communicator, (row, index) -> add(row, own.get(index)));
    } else {
      for (int i = 0; i < own.size(); i++) {
        Share share = own.get(i);
        sources.get(i).rows().forEachRemaining(row -> add(row, share));
      }
      context.awaitOtherRanksInput();
    }
    own.forEach(share -> share.store.flush());

    long[] sums = {rows(), hash, own.stream().mapToLong(share -> share.orderHash).sum()};
    long[] most = {own.stream().mapToLong(share -> share.rows).max().orElseThrow()};
    double[] weights = {weight};
    communicator.allReduce(sums, ReduceOp.SUM);
    communicator.allReduce(most, ReduceOp.MAX);
    communicator.allReduce(mostSteps, ReduceOp.MAX);
    communicator.allReduce(leastSteps, ReduceOp.MIN);
    communicator.allReduce(weights, ReduceOp.SUM);
    totals =
        new Totals(
            sums[0],
            sums[1],
            sums[2],
            most[0],
            mostSteps,
            !Arrays.equals(mostSteps, leastSteps),
            weights[0]);
    if (sums[0] == 0) {
      throw new IllegalArgumentException(name + " is empty");
    }
    if (format.hasWeights() && weights[0] == 0) {
      throw new IllegalArgumentException(
          format.weightSource() + " holds only zeros, so that no row counts");
    }
  }

  private void add(ByteBuffer row, Share share) {
    ByteBuffer values = row.slice().order(row.order());
    for (int i = 0; i < mostSteps.length; i++) {
      int steps = tensors.get(i).isSequence() ? values.getInt() : 1;
      mostSteps[i] = Math.max(mostSteps[i], steps);
      leastSteps[i] = Math.min(leastSteps[i], steps);
    }
    long rowHash = Hashes.of(values);
    share.rows++;
    hash += rowHash;
    share.orderHash = 31 * share.orderHash + rowHash;
    weight += format.hasWeights() ? values.getDouble() : 1;
    share.store.add(row);
  }

  public Totals totals() {
    return requireNonNull(totals);
  }

  public RowFormat format() {
    return format;
  }

  public RowShares shares() {
    return shares;
  }

  public long rows() {
    return own.stream().mapToLong(share -> share.rows).sum();
  }

  /** Returns the most rows of a batch that are unpacked at once, as {@link Batches} explains. */
  public int microBatchRows(int batchSize) {
    return Batches.microBatchRows(batchSize, format.unpackedBytes(totals().mostSteps()));
  }

  public long spilledBytes() {
    return own.stream().mapToLong(share -> share.store.spilledBytes()).sum();
  }

  /**
   * Returns this rank's rows, without the first {@code skippedRows} of each share. The weights are
   * scaled to a mean of 1 over the rows of all ranks.
   *
   * @param order gives the order of the share with this index among this rank's, or null for the
   *     order in which its rows came
   */
  public Batches batches(
      Batches.Sizes sizes, IntFunction<@Nullable Random> order, long skippedRows) {
    List<Batches.Source> sources = new ArrayList<>();
    for (Share share : own) {
      long skipped = Math.min(share.rows, skippedRows);
      Supplier<ByteBuffer> cursor = share.store.rows(order.apply(sources.size()));
      for (long i = 0; i < skipped; i++) {
        requireNonNull(cursor.get());
      }
      sources.add(new Batches.Source(cursor, share.rows - skipped));
    }
    return new Batches(format, freeBatches, totals().rows() / totals().weight(), sources, sizes);
  }

  @Override
  public void close() throws IOException {
    freeBatches.forEach(Batch::close);
    IOUtils.close(own.stream().map(share -> share.store).toArray(Closeable[]::new));
  }
}

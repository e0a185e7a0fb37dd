package io.jccl.training.internal.rows;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Iterates once over a rank's rows, in batches. A thread fills the next batch while the last one is
 * in use, so a batch is valid until the next is taken. That thread only writes bytes and calls no
 * framework, since a framework may keep state for each thread.
 *
 * <p>Sparse rows become dense here, so a batch of modest length can take gigabytes. Such a batch
 * comes in several <i>micro-batches</i>, whose gradients the step adds up.
 */
public final class Batches implements Iterator<Batch>, AutoCloseable {
  private static final long MAX_MICRO_BATCH_BYTES = 64 << 20;

  private final ExecutorService filler =
      Executors.newSingleThreadExecutor(
          fill -> {
            var thread = new Thread(fill, "jccl-batches");
            thread.setDaemon(true);
            return thread;
          });
  private final RowFormat format;
  private final IntFunction<Batch> allocator;
  private final double weightScale;
  private final Supplier<ByteBuffer> rows;
  private final int batchSize;
  private final int microBatchRows;
  private final List<Batch> free;
  private int rowsLeftInBatch;
  private long rowsLeft;
  private @Nullable Batch inUse;
  private @Nullable CompletableFuture<Batch> upcoming;

  /** Batches are taken from {@code free} before any is allocated, and go back there after use. */
  Batches(
      RowFormat format,
      IntFunction<Batch> allocator,
      List<Batch> free,
      double weightScale,
      Supplier<ByteBuffer> rows,
      long rowsLeft,
      int batchSize,
      int microBatchRows) {
    this.format = format;
    this.allocator = allocator;
    this.free = free;
    this.weightScale = weightScale;
    this.rows = rows;
    this.rowsLeft = rowsLeft;
    this.batchSize = batchSize;
    this.microBatchRows = microBatchRows;
    prepare();
  }

  /**
   * Returns the number of rows in a micro-batch. A batch is split into the fewest equal parts whose
   * dense features and labels take at most 64 MiB each.
   */
  public static int microBatchRows(int batchSize, RowFormat format) {
    long values = (long) format.features() + format.labels().width();
    long mostRows = MAX_MICRO_BATCH_BYTES / (values * format.input().packing().type().bytes());
    long parts = -Math.floorDiv(-batchSize, Math.max(1, mostRows));
    return (int) -Math.floorDiv(-batchSize, parts);
  }

  private void prepare() {
    if (rowsLeftInBatch == 0) {
      rowsLeftInBatch = (int) Math.min(batchSize, rowsLeft);
      rowsLeft -= rowsLeftInBatch;
    }
    int size = Math.min(microBatchRows, rowsLeftInBatch);
    rowsLeftInBatch -= size;
    if (size == 0) {
      upcoming = null;
      return;
    }
    int spare = free.stream().map(Batch::rows).toList().indexOf(size);
    var slot = new Slot(spare < 0 ? allocator.apply(size) : free.remove(spare));
    upcoming = CompletableFuture.supplyAsync(slot::fill, filler);
  }

  @Override
  public boolean hasNext() {
    return upcoming != null;
  }

  @Override
  public Batch next() {
    Batch filled = requireNonNull(upcoming).join();
    if (inUse != null) {
      free.add(inUse);
    }
    prepare();
    inUse = filled;
    return filled;
  }

  @Override
  public void close() {
    filler.shutdownNow();
    if (inUse != null) {
      free.add(inUse);
      inUse = null;
    }
  }

  /** A batch with its memory, which is looked up on the rank's thread for the filler to write. */
  private final class Slot {
    private final int size;
    private final Batch batch;
    private final ByteBuffer features;
    private final ByteBuffer labels;
    private final @Nullable ByteBuffer weights;

    Slot(Batch batch) {
      this.batch = batch;
      size = batch.rows();
      features = batch.featureBytes();
      labels = batch.labelBytes();
      weights = batch.weightBytes();
    }

    Batch fill() {
      Packing input = format.input().packing();
      for (int i = 0; i < size; i++) {
        ByteBuffer row = rows.get();
        if (weights != null) {
          input.put(i == 0 ? weights.clear() : weights, row.getDouble() * weightScale);
        }
        input.unpack(row, i == 0 ? features.clear() : features);
        format.labels().unpack(row, i == 0 ? labels.clear() : labels);
      }
      return batch;
    }
  }
}

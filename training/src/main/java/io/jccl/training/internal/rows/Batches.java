package io.jccl.training.internal.rows;

import static java.util.Objects.requireNonNull;

import io.jccl.training.internal.state.Daemons;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Iterates once over a rank's rows, in batches, which its {@link RowShares} give in turn. A thread
 * fills the next batch while the last one is in use. That thread only writes bytes and calls no
 * framework, since a framework may keep state for each thread.
 *
 * <p>Sparse rows become dense here, so a batch of modest length can take gigabytes. Such a batch
 * comes in several <i>micro-batches</i>, whose gradients the step adds up.
 */
public final class Batches implements Iterator<Batch>, AutoCloseable {
  private static final long MAX_MICRO_BATCH_BYTES = 64 << 20;

  /**
   * The sizes of an iteration.
   *
   * @param heldBatches how many of the batches that were taken last stay valid, before one is
   *     filled again
   */
  public record Sizes(int batchRows, int microBatchRows, int heldBatches) {}

  /** The rows that one share has left. */
  static final class Source {
    private final Supplier<ByteBuffer> rows;
    private long rowsLeft;
    private int rowsLeftInBatch;

    Source(Supplier<ByteBuffer> rows, long rowsLeft) {
      this.rows = rows;
      this.rowsLeft = rowsLeft;
    }

    /** Counts off the next micro-batch, and returns its rows, which are 0 at the end. */
    private int advance(Sizes sizes) {
      if (rowsLeftInBatch == 0) {
        rowsLeftInBatch = (int) Math.min(sizes.batchRows, rowsLeft);
        rowsLeft -= rowsLeftInBatch;
      }
      int size = Math.min(sizes.microBatchRows, rowsLeftInBatch);
      rowsLeftInBatch -= size;
      return size;
    }
  }

  private final ExecutorService filler =
      Executors.newSingleThreadExecutor(Daemons.named("jccl-batches"));
  private final RowFormat format;
  private final double weightScale;
  private final List<Source> sources;
  private final Sizes sizes;
  private final List<Batch> free;
  private final Queue<Batch> inUse = new ArrayDeque<>();
  private int upcomingShare = -1;
  private @Nullable Batch filling;
  private @Nullable CompletableFuture<Batch> upcoming;

  /** Batches are taken from {@code free} before any is allocated, and go back there after use. */
  Batches(
      RowFormat format, List<Batch> free, double weightScale, List<Source> sources, Sizes sizes) {
    this.format = format;
    this.free = free;
    this.weightScale = weightScale;
    this.sources = sources;
    this.sizes = sizes;
    prepare();
  }

  /**
   * Returns the number of rows in a micro-batch. A batch is split into the fewest equal parts whose
   * dense features and labels take at most 64 MiB each.
   */
  static int microBatchRows(int batchSize, long rowBytes) {
    long mostRows = MAX_MICRO_BATCH_BYTES / rowBytes;
    long parts = -Math.floorDiv(-batchSize, Math.max(1, mostRows));
    return (int) -Math.floorDiv(-batchSize, parts);
  }

  private void prepare() {
    upcoming = null;
    filling = null;
    for (int asked = 0; asked < sources.size() && upcoming == null; asked++) {
      upcomingShare = (upcomingShare + 1) % sources.size();
      Source source = sources.get(upcomingShare);
      int size = source.advance(sizes);
      if (size > 0) {
        fill(source.rows, size);
      }
    }
  }

  private void fill(Supplier<ByteBuffer> rows, int size) {
    Batch batch = free.isEmpty() ? new Batch(format) : free.remove(free.size() - 1);
    filling = batch;
    upcoming =
        CompletableFuture.supplyAsync(
            () -> batch.fill(Stream.generate(rows).limit(size).toList(), weightScale), filler);
  }

  @Override
  public boolean hasNext() {
    return upcoming != null;
  }

  /** Returns the index, among this rank's shares, of the next batch's share; or -1 at the end. */
  public int nextShare() {
    return hasNext() ? upcomingShare : -1;
  }

  @Override
  public Batch next() {
    Batch filled;
    try {
      filled = requireNonNull(upcoming).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
    if (inUse.size() == sizes.heldBatches) {
      free.add(inUse.remove());
    }
    inUse.add(filled);
    prepare();
    return filled;
  }

  /** Waits for the filler, since the batches' memory may be freed afterwards. */
  @Override
  public void close() {
    if (upcoming != null) {
      upcoming.handle((batch, failure) -> batch).join();
      upcoming = null;
    }
    filler.shutdown();
    free.addAll(inUse);
    inUse.clear();
    Stream.ofNullable(filling).forEach(free::add);
    filling = null;
  }
}

package io.jccl.dl4j.internal.data;

import static java.util.Objects.requireNonNull;

import io.jccl.dl4j.internal.network.Examples;
import io.jccl.dl4j.internal.network.Network;
import io.jccl.dl4j.internal.network.Parameter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One pass over a rank's rows. A thread fills the next batch while the last one is in use, so a
 * batch is good until the next is taken. That thread calls no ND4J, which keeps state per thread.
 *
 * <p>Sparse rows become dense here, so a batch of modest length can take gigabytes. Such a batch
 * comes in parts, each for one pass through the network, and the step adds up their gradients.
 */
public final class Batches implements Iterator<Examples>, AutoCloseable {
  private static final long MOST_PASS_BYTES = 64 << 20;

  private final ExecutorService filler =
      Executors.newSingleThreadExecutor(
          fill -> {
            var thread = new Thread(fill, "jccl-batches");
            thread.setDaemon(true);
            return thread;
          });
  private final RowLayout layout;
  private final double weightScale;
  private final Supplier<ByteBuffer> rows;
  private final int batchSize;
  private final int passRows;
  private final List<Slot> free = new ArrayList<>();
  private int rowsLeftInBatch;
  private long rowsToSkip;
  private long rowsLeft;
  private @Nullable Slot inUse;
  private @Nullable CompletableFuture<Slot> coming;

  Batches(
      RowLayout layout,
      double weightScale,
      Supplier<ByteBuffer> rows,
      long rowsToSkip,
      long rowsLeft,
      int batchSize,
      int passRows) {
    this.layout = layout;
    this.weightScale = weightScale;
    this.rows = rows;
    this.rowsToSkip = rowsToSkip;
    this.rowsLeft = rowsLeft;
    this.batchSize = batchSize;
    this.passRows = passRows;
    prepare();
  }

  /** The rows of one pass, for the fewest equal parts of a batch that are within 64 MiB each. */
  public static int passRows(int batchSize, RowLayout layout) {
    long values = (long) layout.features() + layout.labels().width();
    long mostRows = MOST_PASS_BYTES / (values * layout.input().packing().type().width());
    long passes = -Math.floorDiv(-batchSize, Math.max(1, mostRows));
    return (int) -Math.floorDiv(-batchSize, passes);
  }

  /** As {@link #passRows}, but BatchNorm gets whole batches, as parts would change its result. */
  public static int passRowsInTraining(int batchSize, RowLayout layout, Network network) {
    return Parameter.allOf(network).stream().anyMatch(Parameter::isStatistic)
        ? batchSize
        : passRows(batchSize, layout);
  }

  private void prepare() {
    if (rowsLeftInBatch == 0) {
      rowsLeftInBatch = (int) Math.min(batchSize, rowsLeft);
      rowsLeft -= rowsLeftInBatch;
    }
    int size = Math.min(passRows, rowsLeftInBatch);
    rowsLeftInBatch -= size;
    if (size == 0) {
      coming = null;
      return;
    }
    Slot slot =
        free.stream().filter(each -> each.size == size).findAny().orElseGet(() -> new Slot(size));
    free.remove(slot);
    coming = CompletableFuture.supplyAsync(slot::fill, filler);
  }

  @Override
  public boolean hasNext() {
    return coming != null;
  }

  @Override
  public Examples next() {
    Slot filled = requireNonNull(coming).join();
    if (inUse != null) {
      free.add(inUse);
    }
    prepare();
    inUse = filled;
    return filled.batch;
  }

  @Override
  public void close() {
    filler.shutdownNow();
  }

  private final class Slot {
    final int size;
    final Examples batch;
    private final ByteBuffer features;
    private final ByteBuffer labels;
    private final @Nullable ByteBuffer weights;

    Slot(int size) {
      this.size = size;
      batch = layout.allocate(size);
      features = Network.bytesOf(batch.features());
      labels = Network.bytesOf(batch.labels());
      weights = batch.weights() == null ? null : Network.bytesOf(batch.weights());
    }

    Slot fill() {
      for (; rowsToSkip > 0; rowsToSkip--) {
        requireNonNull(rows.get());
      }
      Packing input = layout.input().packing();
      for (int i = 0; i < size; i++) {
        ByteBuffer row = rows.get();
        if (weights != null) {
          input.put(i == 0 ? weights.clear() : weights, row.getDouble() * weightScale);
        }
        input.unpack(row, i == 0 ? features.clear() : features);
        layout.labels().packing().unpack(row, i == 0 ? labels.clear() : labels);
      }
      return this;
    }
  }
}

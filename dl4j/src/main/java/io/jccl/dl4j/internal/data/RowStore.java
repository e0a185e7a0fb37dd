package io.jccl.dl4j.internal.data;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * A rank's rows in blocks: on the heap while the budget lasts, and then on disk.
 *
 * <p>A shuffle reorders the blocks, and then the rows within each window of blocks. So it reads
 * each block once and holds one window, and its order is the same whatever was spilled.
 */
final class RowStore implements AutoCloseable {
  private static final int BLOCK_BYTES = 64 << 10;
  private static final int WINDOW_BYTES = 8 << 20;

  /** Either the bytes, or their position in the file. */
  private record Block(byte @Nullable [] bytes, long position, int length) {}

  private final Semaphore budgetKib;
  private final List<Block> blocks = new ArrayList<>();
  private ByteBuffer open = Packing.wrap(new byte[BLOCK_BYTES]);
  private @Nullable SpillFile file;
  private int heldKib;
  private long totalBytes;
  private long spilledBytes;

  RowStore(Semaphore budgetKib) {
    this.budgetKib = budgetKib;
  }

  /** Rows lie one after another, each behind its length. */
  static void putRow(ByteBuffer row, ByteBuffer target) {
    target.putInt(row.remaining()).put(row);
  }

  static ByteBuffer nextRow(ByteBuffer rows) {
    int length = rows.getInt();
    ByteBuffer row = rows.slice(rows.position(), length).order(rows.order());
    rows.position(rows.position() + length);
    return row;
  }

  void add(ByteBuffer row) {
    int length = Integer.BYTES + row.remaining();
    if (length > open.remaining()) {
      flush();
    }
    if (length > open.capacity()) {
      open = Packing.wrap(new byte[length]);
    }
    putRow(row, open);
  }

  /** Call it after the last row. */
  void flush() {
    if (open.position() == 0) {
      return;
    }
    byte[] bytes = new byte[open.position()];
    open.get(0, bytes).clear();
    totalBytes += bytes.length;
    int kib = -Math.floorDiv(-bytes.length, 1024);
    if (budgetKib.tryAcquire(kib)) {
      heldKib += kib;
      blocks.add(new Block(bytes, 0, bytes.length));
      return;
    }
    try {
      file = file == null ? new SpillFile() : file;
      blocks.add(new Block(null, file.append(bytes), bytes.length));
      spilledBytes += bytes.length;
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot spill rows past the first %d bytes; make room in Spark's local folders: %s"
              .formatted(spilledBytes, e),
          e);
    }
  }

  long spilledBytes() {
    return spilledBytes;
  }

  /**
   * Gives each row once, in a buffer at that row's position that is good until the next. It must
   * not be asked for more.
   *
   * @param random null for the order in which the rows came
   */
  Supplier<ByteBuffer> rows(@Nullable Random random) {
    return new Pass(random);
  }

  private final class Pass implements Supplier<ByteBuffer> {
    private final @Nullable Random random;
    private final Iterator<Block> order;
    private final byte[] bytes =
        new byte[(int) Math.min(totalBytes, WINDOW_BYTES + open.capacity())];
    private final ByteBuffer window = Packing.wrap(bytes);
    private int[] starts = {};
    private int next;

    Pass(@Nullable Random random) {
      this.random = random;
      List<Block> all = new ArrayList<>(blocks);
      if (random != null) {
        Collections.shuffle(all, random);
      }
      order = all.iterator();
    }

    @Override
    public ByteBuffer get() {
      if (next == starts.length) {
        loadWindow();
      }
      return window.position(starts[next++]);
    }

    private void loadWindow() {
      int end = 0;
      while (end < WINDOW_BYTES && order.hasNext()) {
        Block block = order.next();
        read(block, bytes, end);
        end += block.length();
      }
      IntStream.Builder found = IntStream.builder();
      for (int at = 0; at < end; at += Integer.BYTES + window.getInt(at)) {
        found.add(at + Integer.BYTES);
      }
      starts = found.build().toArray();
      if (random != null) {
        ArrayUtils.shuffle(starts, random);
      }
      next = 0;
    }
  }

  private void read(Block block, byte[] target, int offset) {
    if (block.bytes() != null) {
      System.arraycopy(block.bytes(), 0, target, offset, block.length());
      return;
    }
    try {
      requireNonNull(file).read(block.position(), target, offset, block.length());
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read spilled rows back: " + e, e);
    }
  }

  @Override
  public void close() throws IOException {
    budgetKib.release(heldKib);
    if (file != null) {
      file.close();
    }
  }
}

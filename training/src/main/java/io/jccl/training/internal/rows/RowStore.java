package io.jccl.training.internal.rows;

import io.jccl.training.internal.rows.PageStore.Page;
import io.jccl.training.internal.state.ScratchFile;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Holds the packed rows of one of a fit's {@link RowShares} in the pages of a {@link PageStore}.
 *
 * <p>A shuffle reorders the pages, and then the rows within each window of consecutive pages. It
 * thus reads each page once and holds one window, and its order is the same whatever was spilled.
 */
final class RowStore implements Closeable {
  private static final int PAGE_BYTES = 64 << 10;
  private static final int WINDOW_BYTES = 8 << 20;

  private final PageStore store;
  private final List<Page> pages = new ArrayList<>();

  /**
   * So many bytes of each row count toward the size of neither a page nor a window. They hold the
   * lengths of its sequences, which must not affect the order of the rows (see {@link RowFormat}).
   */
  private final int uncountedBytes;

  private ByteBuffer openPage = Packing.wrap(new byte[PAGE_BYTES]);
  private int pageLimit = PAGE_BYTES;
  private int countedInPage;

  RowStore(Semaphore budgetKib, ScratchFile.Factory files, int uncountedBytes) {
    this.uncountedBytes = uncountedBytes;
    store = new PageStore(budgetKib, files);
  }

  /** Appends the row's length to the target, and then the row. */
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
    int counted = length - uncountedBytes;
    if (counted > pageLimit - countedInPage) {
      flush();
    }
    pageLimit = Math.max(pageLimit, counted);
    countedInPage += counted;
    if (length > openPage.remaining()) {
      byte[] larger = new byte[openPage.position() + Math.max(length, PAGE_BYTES)];
      openPage = Packing.wrap(larger).put(openPage.flip());
    }
    putRow(row, openPage);
  }

  /** Closes the open page. The caller must do so after the last row. */
  void flush() {
    if (openPage.position() == 0) {
      return;
    }
    byte[] bytes = new byte[openPage.position()];
    openPage.get(0, bytes).clear();
    countedInPage = 0;
    pages.add(store.add(bytes));
  }

  long spilledBytes() {
    return store.spilledBytes();
  }

  /**
   * Returns a supplier that gives each row once, and must not be asked for more. It gives a buffer
   * that is positioned at the row.
   *
   * @param random null for the order in which the rows were added
   */
  Supplier<ByteBuffer> rows(@Nullable Random random) {
    return new Cursor(random);
  }

  private final class Cursor implements Supplier<ByteBuffer> {
    private final @Nullable Random random;
    private final Iterator<Page> order;
    private final List<byte[]> window = new ArrayList<>();

    /**
     * Each element locates one row of the window: its upper half is the page's index, and its lower
     * half the offset in that page.
     */
    private long[] starts = {};

    private int next;

    Cursor(@Nullable Random random) {
      this.random = random;
      List<Page> all = new ArrayList<>(pages);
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
      long start = starts[next++];
      return Packing.wrap(window.get((int) (start >> Integer.SIZE))).position((int) start);
    }

    private void loadWindow() {
      window.clear();
      LongStream.Builder found = LongStream.builder();
      for (long bytes = 0; bytes < WINDOW_BYTES && order.hasNext(); ) {
        byte[] content = store.read(order.next());
        ByteBuffer page = Packing.wrap(content);
        for (int at = 0; at < page.limit(); at += Integer.BYTES + page.getInt(at)) {
          found.add(((long) window.size() << Integer.SIZE) | (at + Integer.BYTES));
          bytes -= uncountedBytes;
        }
        window.add(content);
        bytes += page.limit();
      }
      starts = found.build().toArray();
      if (random != null) {
        ArrayUtils.shuffle(starts, random);
      }
      next = 0;
    }
  }

  @Override
  public void close() throws IOException {
    store.close();
  }
}

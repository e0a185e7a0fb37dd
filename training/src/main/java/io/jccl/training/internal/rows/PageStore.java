package io.jccl.training.internal.rows;

import static java.util.Objects.requireNonNull;

import io.jccl.training.internal.state.ScratchFile;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Holds a rank's pages of packed rows: on the heap while the memory budget lasts, and then in a
 * scratch file.
 */
public final class PageStore implements Closeable {
  /**
   * By default the rows of a process's ranks share a fifth of the heap. That is half of the 40%
   * that Spark's default {@code spark.memory.fraction} leaves for the tasks' own objects.
   */
  private static final Semaphore PROCESS_BUDGET =
      new Semaphore(kibOf(Runtime.getRuntime().maxMemory() / 5));

  private static final byte[] NO_BYTES = {};

  /** A page has either its bytes, or their position in the scratch file. */
  public record Page(byte @Nullable [] bytes, long position, int length) {}

  /** Each permit allows 1 KiB of pages on the heap. Several stores may share the semaphore. */
  private final Semaphore budgetKib;

  private final ScratchFile.Factory files;
  private @Nullable ScratchFile file;
  private int heldKib;
  private long spilledBytes;

  public PageStore(Semaphore budgetKib, ScratchFile.Factory files) {
    this.budgetKib = budgetKib;
    this.files = files;
  }

  /**
   * Returns a memory budget of {@code bytes}, as a semaphore with one permit for each KiB. If
   * {@code bytes} is null, it returns the default budget, which the ranks of this process share.
   */
  public static Semaphore budget(@Nullable Long bytes) {
    return bytes == null ? PROCESS_BUDGET : new Semaphore(kibOf(bytes));
  }

  private static int kibOf(long bytes) {
    return (int) Math.min(Integer.MAX_VALUE, bytes / 1024);
  }

  /** Stores the bytes, which the caller must not change afterwards. */
  public Page add(byte[] bytes) {
    int kib = -Math.floorDiv(-bytes.length, 1024);
    if (budgetKib.tryAcquire(kib)) {
      heldKib += kib;
      return new Page(bytes, 0, bytes.length);
    }
    try {
      file = file == null ? files.newScratchFile() : file;
      var page = new Page(null, file.append(bytes), bytes.length);
      spilledBytes += bytes.length;
      return page;
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot spill rows past the first %d bytes; make room in the executor's local folders: %s"
              .formatted(spilledBytes, e),
          e);
    }
  }

  /** Returns the bytes of a page of this store, which the caller must not change. */
  public byte[] read(Page page) {
    return read(page, NO_BYTES);
  }

  /**
   * As {@link #read(Page)}, but a page that was spilled goes to the start of {@code reusable} if it
   * fits, so the result may be longer than the page.
   */
  public byte[] read(Page page, byte[] reusable) {
    if (page.bytes() != null) {
      return page.bytes();
    }
    try {
      byte[] bytes = reusable.length >= page.length() ? reusable : new byte[page.length()];
      requireNonNull(file).read(page.position(), bytes, page.length());
      return bytes;
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read spilled rows back: " + e, e);
    }
  }

  public long spilledBytes() {
    return spilledBytes;
  }

  @Override
  public void close() throws IOException {
    budgetKib.release(heldKib);
    if (file != null) {
      file.close();
    }
  }
}

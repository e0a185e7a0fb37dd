package io.jccl.djl.internal.replica;

import com.sun.jna.Function;
import com.sun.jna.Platform;

/**
 * Makes glibc keep freed memory for reuse while any rank of this process trains. libtorch allocates
 * every result anew, and fresh pages for all of them take over a third of an LSTM's step.
 *
 * <p>The settings hold for the whole process, so the last rank to close undoes them and gives the
 * memory back, but for one heap of each arena. A user who has tuned the same settings keeps them.
 */
final class FreedMemoryCache implements AutoCloseable {
  // These are the numbers of mallopt's parameters.
  private static final int M_TRIM_THRESHOLD = -1;
  private static final int M_TOP_PAD = -2;
  private static final int M_MMAP_THRESHOLD = -3;
  private static final int M_MMAP_MAX = -4;

  private static final int DEFAULT_TOP_PAD_BYTES = 128 << 10;
  private static final int DEFAULT_MMAP_MAX = 65536;

  /** A thread's arena consists of heaps of this size. A pad as large keeps the empty ones too. */
  private static final int HEAP_BYTES = 64 << 20;

  private static final boolean APPLIES =
      Platform.isLinux()
          && System.getenv().keySet().stream()
              .noneMatch(name -> name.matches("MALLOC_(MMAP|TRIM|TOP)_.*"))
          && !System.getenv().getOrDefault("GLIBC_TUNABLES", "").contains("glibc.malloc.");

  private static int users;

  private FreedMemoryCache() {}

  static synchronized FreedMemoryCache open() {
    if (users++ == 0 && APPLIES) {
      set(M_MMAP_MAX, 0);
      set(M_TOP_PAD, HEAP_BYTES);
      set(M_TRIM_THRESHOLD, Integer.MAX_VALUE);
    }
    return new FreedMemoryCache();
  }

  @Override
  public void close() {
    release();
  }

  private static synchronized void release() {
    if (--users == 0 && APPLIES) {
      set(M_MMAP_MAX, DEFAULT_MMAP_MAX);
      set(M_TOP_PAD, DEFAULT_TOP_PAD_BYTES);
      // Once anything is set, glibc no longer raises its thresholds by itself. So they get the
      // highest values to which it would have raised them.
      set(M_MMAP_THRESHOLD, HEAP_BYTES / 2);
      set(M_TRIM_THRESHOLD, HEAP_BYTES);
      call("malloc_trim", 0L);
    }
  }

  private static void set(int parameter, int value) {
    call("mallopt", parameter, value);
  }

  private static void call(String function, Object... arguments) {
    Function.getFunction(Platform.C_LIBRARY_NAME, function).invokeInt(arguments);
  }
}

package io.jccl.djl.internal.replica;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FreedMemoryCacheTest {
  /** A block of this size is past any threshold up to which glibc keeps memory by itself. */
  private static final int BLOCK_BYTES = 40 << 20;

  @Test
  void freedBlocksKeepTheirPagesUntilTheLastUserHasClosed() {
    List<Long> blocks;
    try (FreedMemoryCache first = FreedMemoryCache.open()) {
      try (FreedMemoryCache second = FreedMemoryCache.open()) {
        blocks = Stream.generate(() -> Native.malloc(BLOCK_BYTES)).limit(4).toList();
        blocks.forEach(block -> new Pointer(block).setMemory(0, BLOCK_BYTES, (byte) 1));
        blocks.forEach(Native::free);
      }
      assertThat(blocks).allMatch(FreedMemoryCacheTest::isResident);
    }
    assertThat(blocks).filteredOn(FreedMemoryCacheTest::isResident).hasSizeLessThan(2);
  }

  /** Asks the kernel about one page in the middle of the block. */
  private static boolean isResident(long block) {
    long page = (block + BLOCK_BYTES / 2) & -(1L << 16);
    byte[] flags = new byte[1];
    Function mincore = Function.getFunction(Platform.C_LIBRARY_NAME, "mincore");
    return mincore.invokeInt(new Object[] {page, 1L, flags}) == 0 && (flags[0] & 1) == 1;
  }
}

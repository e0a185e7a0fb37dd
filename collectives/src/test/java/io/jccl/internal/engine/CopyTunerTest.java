package io.jccl.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.api.Test;

class CopyTunerTest {
  private static final long LARGE = 4 << 20;

  private long nowNanos;
  private CopyTuner tuner = new CopyTuner(Optional.empty(), () -> nowNanos);

  /** Makes calls that take these times, and returns how many of them the kernel copied. */
  private int byKernel(int calls, long bytes, long bufferNanos, long kernelNanos) {
    int count = 0;
    for (int call = 0; call < calls; call++) {
      boolean kernel = tuner.start(bytes);
      nowNanos += kernel ? kernelNanos : bufferNanos;
      tuner.end();
      count += kernel ? 1 : 0;
    }
    return count;
  }

  @Test
  void eachSizeTakesItsFasterWayAndSeldomTriesTheOther() {
    assertThat(byKernel(100, LARGE, 900, 600)).isBetween(94, 98);
    assertThat(byKernel(100, LARGE / 2, 400, 600)).isBetween(2, 6);
    assertThat(byKernel(10, LARGE, 900, 600)).isEqualTo(10);
  }

  @Test
  void itNoticesWhenTheOtherWayHasBecomeFaster() {
    byKernel(100, LARGE, 600, 900);
    byKernel(40, LARGE, 600, 300);
    assertThat(byKernel(100, LARGE, 600, 300)).isGreaterThan(94);
  }

  @Test
  void oneCallThatWaitedForALatePeerChangesNothing() {
    byKernel(10, LARGE, 900, 600);
    byKernel(1, LARGE, 1_000_000, 1_000_000);
    assertThat(byKernel(10, LARGE, 900, 600)).isEqualTo(10);
  }

  @Test
  void aSettingDecidesForLargeCallsButSmallOnesAlwaysTakeTheBuffer() {
    tuner = new CopyTuner(Optional.of(true), () -> nowNanos);
    assertThat(byKernel(50, LARGE, 1, 900)).isEqualTo(50);
    assertThat(byKernel(50, 64 << 10, 900, 1)).isZero();
    tuner = new CopyTuner(Optional.of(false), () -> nowNanos);
    assertThat(byKernel(50, LARGE, 900, 1)).isZero();
  }
}

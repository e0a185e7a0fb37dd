package io.jccl.ray.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** The clock is made up, and no Ray runs. */
class SilenceTimerTest {
  private static final long NEVER = -1;

  private long nowNanos = -TimeUnit.HOURS.toNanos(1);

  private SilenceTimer started(int timeoutSeconds) {
    var timer = new SilenceTimer(Duration.ofSeconds(timeoutSeconds));
    timer.reset(nowNanos);
    return timer;
  }

  /** Checks every 100 ms as the driver does, and returns after how many the timer has expired. */
  private long listen(SilenceTimer timer, long mostMillis) {
    for (long millis = 100; millis <= mostMillis; millis += 100) {
      nowNanos += TimeUnit.MILLISECONDS.toNanos(100);
      if (timer.hasExpired(nowNanos)) {
        return millis;
      }
    }
    return NEVER;
  }

  @Test
  void anActorIsFrozenOnceTheTimeoutAndOnePollHavePassedSinceItsLastAnswer() {
    SilenceTimer timer = started(30);
    assertThat(listen(timer, 31_000)).isEqualTo(NEVER);
    timer.reset(nowNanos);
    assertThat(listen(timer, 60_000)).isEqualTo(31_100);
  }

  @Test
  void aDriverThatWasPausedBlamesNoActorUntilItHasListenedAgain() {
    SilenceTimer timer = started(1);
    assertThat(listen(timer, 1_000)).isEqualTo(NEVER);
    nowNanos += TimeUnit.MINUTES.toNanos(10);
    assertThat(listen(timer, 60_000)).isEqualTo(900);
  }

  @Test
  void aTimeoutOfZeroWaitsForEver() {
    assertThat(listen(started(0), 600_000)).isEqualTo(NEVER);
  }
}

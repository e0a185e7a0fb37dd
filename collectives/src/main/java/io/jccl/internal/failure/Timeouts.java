package io.jccl.internal.failure;

import io.jccl.JcclException.Reason;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.math.BigDecimal;
import java.time.Duration;

/**
 * How long a wait may last before it is reported as a stall, and before it fails. Either may be
 * {@link #FOR_EVER}.
 *
 * @param setting the name of the setting that gave the limit
 */
public record Timeouts(long stallNanos, long limitNanos, String setting) {
  public static final long FOR_EVER = Long.MAX_VALUE;

  /**
   * Reads the timeouts from the settings. A stall is reported halfway to the limit at the latest.
   */
  public static Timeouts of(Settings settings, Setting<Duration> limit) {
    long limitNanos = nanosOf(settings.get(limit));
    long stallNanos = nanosOf(settings.get(SettingsTable.STALL_WARNING));
    return new Timeouts(
        stallNanos == FOR_EVER ? FOR_EVER : Math.min(stallNanos, limitNanos / 2),
        limitNanos,
        limit.name());
  }

  private static long nanosOf(Duration time) {
    return time.isZero() ? FOR_EVER : time.toNanos();
  }

  /** Describes a wait in a call that has outlasted {@link #stallNanos}. */
  public String stalled(int rank, String call, String awaited) {
    return "rank %s is stalled in %s: it has waited %s s for %s"
        .formatted(rank, call, seconds(stallNanos), awaited);
  }

  /** Returns the fault for a wait in a call that has outlasted {@link #limitNanos}. */
  public Fault timedOut(int rank, String call, String awaited) {
    String text = "rank %s timed out in %s: it waited %s s for %s. %s sets the limit";
    return Fault.of(
        Reason.TIMEOUT, text.formatted(rank, call, seconds(limitNanos), awaited, setting));
  }

  /** Returns the time in seconds, such as {@code 60} or {@code 0.25}. */
  public static String seconds(long nanos) {
    return BigDecimal.valueOf(nanos / 1_000_000, 3).stripTrailingZeros().toPlainString();
  }
}

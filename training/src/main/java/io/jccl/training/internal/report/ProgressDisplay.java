package io.jccl.training.internal.report;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.time.DurationFormatUtils;

/** Shows a fit's progress: as one bar on a terminal, and as lines that suit a log elsewhere. */
public final class ProgressDisplay implements Consumer<ShownProgress>, AutoCloseable {
  private static final int BAR_WIDTH = 16;

  /** The bar stays within 80 columns, since a line that has wrapped cannot be drawn over. */
  private static final int LINE_WIDTH = 79;

  private static final long LINE_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final PrintStream out;
  private final boolean terminal;
  private final LongSupplier clockNanos;
  private boolean barOpen;
  private int restarts;
  private String validation = "";
  private long lastLineNanos;

  /**
   * The time left is estimated from the progress since the first report, which came at this time,
   * so that start-up does not distort the estimate.
   */
  private long firstNanos;

  private double firstDone = Double.NaN;

  ProgressDisplay(PrintStream out, boolean terminal, LongSupplier clockNanos) {
    this.out = out;
    this.terminal = terminal;
    this.clockNanos = clockNanos;
    lastLineNanos = clockNanos.getAsLong();
  }

  public static ProgressDisplay onStandardError() {
    return new ProgressDisplay(System.err, standardErrorIsTerminal(), System::nanoTime);
  }

  /** Asks Linux, since {@link System#console} tells only of standard input and output. */
  private static boolean standardErrorIsTerminal() {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
      return device.matches("/dev/(pts/|tty).*") && !"dumb".equals(System.getenv("TERM"));
    } catch (IOException e) {
      return false;
    }
  }

  @Override
  public void accept(ShownProgress progress) {
    long now = clockNanos.getAsLong();
    if (progress.restarts() > restarts) {
      restarts = progress.restarts();
      firstDone = Double.NaN;
      close();
      out.println("restart " + restarts + " after a lost executor");
    }
    if (terminal) {
      draw(progress, now);
    } else if (progress.isAlwaysLogged() || now - lastLineNanos >= LINE_INTERVAL_NANOS) {
      lastLineNanos = now;
      out.println(progress);
    }
  }

  private void draw(ShownProgress progress, long now) {
    double done = progress.fractionDone();
    if (Double.isNaN(firstDone)) {
      firstDone = done;
      firstNanos = now;
    }
    String left = "";
    if (done > firstDone && done < 1) {
      double nanos = (now - firstNanos) * (1 - done) / (done - firstDone);
      left = DurationFormatUtils.formatDuration((long) (nanos / 1e6), "  m:ss 'left'");
    }
    Double loss = progress.validation().get(EpochSummary.LOSS);
    if (loss != null) {
      validation = String.format(Locale.ROOT, ", val. %.4f", loss);
    }
    String line =
        String.format(
            Locale.ROOT,
            "%s [%s] %3d%%  loss %.4f%s%s",
            progress.position(),
            StringUtils.rightPad("=".repeat((int) (done * BAR_WIDTH)), BAR_WIDTH),
            (int) (done * 100),
            progress.loss(),
            validation,
            left);
    out.print('\r' + StringUtils.rightPad(StringUtils.left(line, LINE_WIDTH), LINE_WIDTH));
    out.flush();
    barOpen = true;
  }

  /** Ends the bar's line, so that what follows has its own. */
  @Override
  public void close() {
    if (barOpen) {
      out.println();
      barOpen = false;
    }
  }
}

package io.jccl.training.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ProgressDisplayTest {
  private long seconds;

  /** Two epochs of four steps, 6 s apart, with a restart before the last. */
  private String show(boolean terminal) {
    var bytes = new ByteArrayOutputStream();
    try (var display =
        new ProgressDisplay(
            new PrintStream(bytes, true, UTF_8),
            terminal,
            () -> TimeUnit.SECONDS.toNanos(seconds))) {
      for (int done = 0; done < 8; done++) {
        seconds += 6;
        Map<String, Double> validation = done == 3 ? Map.of("loss", 0.75) : Map.of();
        display.accept(
            new FitProgress(
                done / 4 + 1, 2, done % 4 + 1, 4, 10, 0.5, validation, 0, done / 7, ""));
      }
    }
    return bytes.toString(UTF_8);
  }

  @Test
  void aTerminalGetsOneLineThatIsDrawnOver() {
    String shown = show(true);
    assertThat(shown.split("\n")).hasSize(3).contains("restart 1 after a lost executor");
    assertThat(shown).endsWith("\n");
    assertThat(shown.lines())
        .allMatch(line -> line.length() < 80)
        .map(String::strip)
        .containsSubsequence(
            "epoch 1/2 [==              ]  12%  loss 0.5000",
            "epoch 2/2 [==========      ]  62%  loss 0.5000, val. 0.7500  0:18 left",
            "epoch 2/2 [================] 100%  loss 0.5000, val. 0.7500");
  }

  @Test
  void aLogGetsALineForEachEpochAndAfterTenQuietSeconds() {
    String shown = show(false);
    assertThat(shown).doesNotContain("\r");
    assertThat(shown.lines().map(line -> line.split(":")[0]))
        .containsExactly(
            "epoch 1/2, step 2/4",
            "epoch 1/2, step 4/4",
            "epoch 2/2, step 2/4",
            "restart 1 after a lost executor",
            "epoch 2/2, step 4/4");
  }
}

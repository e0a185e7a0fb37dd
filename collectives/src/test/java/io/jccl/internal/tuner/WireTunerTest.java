package io.jccl.internal.tuner;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import io.jccl.spi.Launcher;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WireTunerTest {
  @Test
  void oneRailChangesNoFigure() {
    LinkCost link = new LinkCost(9, 8, 7, 6);
    CostParameters figures = new CostParameters(link, link, link, 5, 4, Optional.empty());
    assertThat(new WireTuner(figures, 1, Settings.of(Map.of(), Launcher.NONE)).withAllRails())
        .isEqualTo(figures);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          1,1 | 4 | 16777216 | MCCL_PROTO         | ''      | Simple on 4 channels
          1,1 | 4 | 64       | MCCL_PROTO         | ''      | Simple on 1 channel
          1,1 | 1 | 16777216 | MCCL_PROTO         | ''      | Simple on 1 channel
          1,1 | 4 | 16777216 | MCCL_MAX_NCHANNELS | 2       | Simple on 2 channels
          1,1 | 1 | 64       | MCCL_MIN_NCHANNELS | 3       | Simple on 3 channels
          2   | 1 | 8        | MCCL_PROTO         | LL      | LL on 1 channel
          2   | 1 | 65536    | MCCL_PROTO         | ^Simple | LL128 on 1 channel
          """)
  void takesTheCheapestOptionsThatAreAllowed(
      String layout, int rails, long bytes, String name, String value, String wiring) {
    Settings settings = Settings.of(Map.of(name, value), Launcher.NONE);
    WireTuner wireTuner = new WireTuner(CostParameters.DEFAULT, rails, settings);
    Tuner tuner = new Tuner(Layout.parse(layout), wireTuner.withAllRails(), settings);
    assertThat(wireTuner.choose(tuner.estimates(Operator.ALL_REDUCE, bytes).get(0)))
        .hasToString(wiring);
  }
}

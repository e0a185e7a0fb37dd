package io.jccl.transports.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.membership.RankTransportContext;
import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PluginEnvironmentTest {
  @Test
  void aBlankOptionHidesAVariableFromPluginsToo() {
    var options = Map.of("MCCL_IB_TC", "", "MCCL_IB_SL", "2");
    var context = new RankTransportContext(Settings.of(options, Launcher.NONE));
    var environment = Map.of("MCCL_IB_TC", "41", "MCCL_IB_SL", "1", "MCCL_OF_A_VENDOR", "on");

    assertThat(PluginEnvironment.variablesOf(context, environment))
        .isEqualTo(Map.of("MCCL_IB_TC", "", "MCCL_IB_SL", "2", "NCCL_IB_SL", "2"));
  }
}

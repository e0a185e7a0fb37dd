package io.jccl.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.settings.Settings;
import io.jccl.spi.Launcher;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TermsTest {
  private static Map<String, String> termsWith(String name, String value) {
    return Terms.of(Settings.of(Map.of(name, value), Launcher.NONE));
  }

  @Test
  void onlySharedSettingsCountAndAnotherVersionIsNamedBeforeThem() {
    Map<String, String> agreed = termsWith("MCCL_DEBUG", "WARN");
    assertThat(Terms.firstDifference(agreed, termsWith("MCCL_DEBUG", "INFO"))).isEmpty();

    Map<String, String> offered = new HashMap<>(termsWith("MCCL_BUFFSIZE", "1M"));
    assertThat(Terms.firstDifference(agreed, offered)).hasValue("MCCL_BUFFSIZE");

    offered.put("the version of JCCL", "JCCL 0.0.1");
    assertThat(Terms.firstDifference(agreed, offered)).hasValue("the version of JCCL");
  }
}

package io.jccl.djl.internal.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.fail;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A lambda takes the place of DJL's engine here, so no call can leave even if the guard fails. */
class OfflineTest {
  @Test
  void theEngineLoadsOfflineAndUntrackedAndOnlyTrackingStaysOff() {
    System.setProperty("OPT_OUT_TRACKING", "false");
    List<Boolean> whileLoading =
        Offline.call(
            Map.of(),
            () ->
                List.of(
                    Boolean.getBoolean("ai.djl.offline"), Boolean.getBoolean("OPT_OUT_TRACKING")));

    assertThat(whileLoading).containsExactly(true, true);
    assertThat(System.getProperty("OPT_OUT_TRACKING")).isEqualTo("true");
    assertThat(System.getProperty("ai.djl.offline")).isNull();
  }

  @ParameterizedTest
  @CsvSource({"DJL_OFFLINE, false", "DJL_OFFLINE, 1", "OPT_OUT_TRACKING, ''"})
  void theEngineDoesNotLoadIfTheEnvironmentWouldOverrideThat(String name, String value) {
    assertThatIllegalStateException()
        .isThrownBy(() -> Offline.call(Map.of(name, value), () -> fail("The engine was loaded")))
        .withMessageContaining(name);
  }
}

package io.jccl.internal.tuner;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.spi.Launcher;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReproducibilityTest {
  private static Map<String, String> addedUnder(Map<String, String> ofLauncher) {
    return Reproducibility.addTo(
        Map.of(),
        new Launcher() {
          @Override
          public Map<String, String> settings() {
            return ofLauncher;
          }
        });
  }

  @Test
  void isStrictWhenNothingIsSet() {
    assertThat(addedUnder(Map.of())).isEqualTo(Map.of("HCCL_DETERMINISTIC", "strict"));
  }

  @ParameterizedTest
  @CsvSource({
    "HCCL_DETERMINISTIC, false",
    "MCCL_ALGO, Ring",
    "HCCL_ALGO, level0:NA;level1:ring",
    "MCCL_COLLNET_ENABLE, 1"
  })
  void keepsTheUsersWayToReduceButNotTheMeasurement(String name, String value) {
    assertThat(addedUnder(Map.of(name, value))).isEqualTo(Map.of("JCCL_MEASURE_LINKS", "0"));
  }
}

package io.jccl.transports.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.jccl.JcclException;
import io.jccl.UniqueId;
import io.jccl.spi.Launcher;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ports here lie below the kernel's own range, so that no other test's connection has one. */
class ListeningPortsTest {
  private static int portOf(UniqueId id) {
    return Integer.parseInt(StringUtils.substringAfterLast(id.encode(), ':'));
  }

  @Tag("HCCL_IF_BASE_PORT")
  @Tag("HCCL_HOST_SOCKET_PORT_RANGE")
  @ParameterizedTest
  @CsvSource({
    "'', '', 23400, 23400, 23431",
    "'', 23440-23449, 23400, 23440, 23449",
    "'', auto, 23400, 23500, 65535",
    "23450-23459, 23440-23449, 23400, 23450, 23459"
  })
  void theFirstOfTheThreeSettingsDecides(
      String jccl, String hccl, String base, int least, int most) {
    Map<String, String> options =
        Map.of(
            "JCCL_PORT_RANGE",
            jccl,
            "HCCL_HOST_SOCKET_PORT_RANGE",
            hccl,
            "HCCL_IF_BASE_PORT",
            base);
    try (UniqueId id = UniqueId.create(options, Launcher.NONE)) {
      assertThat(portOf(id)).isBetween(least, most);
    }
  }

  @Test
  void everyPortOfAListIsUsedAndThenTheSettingIsNamed() {
    Map<String, String> options = Map.of("HCCL_HOST_SOCKET_PORT_RANGE", "23460,23470");
    try (UniqueId one = UniqueId.create(options, Launcher.NONE);
        UniqueId other = UniqueId.create(options, Launcher.NONE)) {
      assertThat(new int[] {portOf(one), portOf(other)}).containsExactlyInAnyOrder(23460, 23470);
      assertThatExceptionOfType(JcclException.class)
          .isThrownBy(() -> UniqueId.create(options, Launcher.NONE))
          .withMessageContaining("No port of HCCL_HOST_SOCKET_PORT_RANGE=");
    }
  }
}

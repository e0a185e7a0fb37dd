package io.jccl.internal.topology;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.tuner.Planning;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LocationTest {
  private static final List<String> BOTH = List.of("eth0", "eth1");

  @TempDir Path root;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          03       | 0,PHB:12.5,SYS:10.0
          38       | 1,SYS:10.0,PHB:12.5
          ffffff10 | 1,SYS:10.0,PHB:12.5
          33       | -1,PHB:12.5,PHB:12.5
          ffffffff | -1,PHB:12.5,PHB:12.5
          """)
  void homeIsTheNodeWithMostOfTheMask(String mask, String encoded) throws IOException {
    Location location = FakeLinux.server(root).bind(mask).locate(BOTH, false);
    assertThat(location.encode()).isEqualTo(encoded);
    Location decoded = Location.decode(encoded);
    assertThat(decoded.nearness()).isEqualTo(location.nearness());
    assertThat(decoded.nics()).isEqualTo(location.nics());
  }

  @Tag("MCCL_IGNORE_CPU_AFFINITY")
  @ParameterizedTest
  @CsvSource({"38, 0, 4-5", "38, 1, 4-7", "33, 0, ''", "33, 1, 0-7", "ff, 0, ''"})
  void ourThreadsTakeTheHomesCoresWithinTheMaskUnlessItIsIgnored(
      String mask, String ignore, String cores) throws IOException {
    Location location =
        FakeLinux.server(root).bind(mask).locate(BOTH, false, "MCCL_IGNORE_CPU_AFFINITY=" + ignore);
    assertThat(CpuMasks.formatList(location.cores())).isEqualTo(cores);
  }

  @Test
  void logsItsHomeAndThePathToEachNic() throws IOException {
    FakeLinux linux = FakeLinux.server(root).bind("30");
    linux.locate(BOTH, false);
    assertThat(String.join("\n", linux.log))
        .contains("home is CPU1", "take cores 4-5", "NIC0 is eth0 on CPU0: SYS 10 GB/s");
  }

  @Test
  void placesAThreadOfTheRealMachine() {
    List<String> log = new ArrayList<>();
    Location location =
        Location.find(Planning.settings(), List.of("lo"), false, log::add, log::add);
    assertThat(location.nics()).map(DevicePath::bandwidthText).containsExactly("1.25");
    assertThat(log.get(0)).containsPattern("This thread has cores [0-9]");
  }
}

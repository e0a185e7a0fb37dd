package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.Communicator;
import io.jccl.presets.Posix;
import io.jccl.testing.Ranks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AffinityTest {
  private static final String THIS_THREAD = "/proc/thread-self";

  @Tag("MCCL_IGNORE_CPU_AFFINITY")
  @ParameterizedTest
  @CsvSource({"0, 0", "1, 0-1"})
  void ourThreadsTakeTheNodesCoresAndTheCallerKeepsItsMask(
      String ignore, String cores, @TempDir Path folder) throws IOException {
    assumeTrue(ThisProcess.coresOf(THIS_THREAD).startsWith("0-"));
    Path topology =
        Files.writeString(
            folder.resolve("topology.xml"),
            "<system version='1'><cpu numaid='0' affinity='3'/></system>");
    Throwable[] thrown =
        Ranks.threads(
            1,
            (id, rank) -> {
              assertThat(Posix.bindThread(new long[] {1}, 1)).isZero();
              Map<String, String> options =
                  Map.of("MCCL_TOPO_FILE", topology.toString(), "MCCL_IGNORE_CPU_AFFINITY", ignore);
              try (var comm = Communicator.join(id, 0, 1, options)) {
                Ranks.eventually(() -> ThisProcess.coresOfThreads("jccl-progress").isEmpty());
                comm.async(comm::barrier).await();
                assertThat(ThisProcess.coresOfThreads("jccl-progress")).containsExactly(cores);
                assertThat(ThisProcess.coresOf(THIS_THREAD)).isEqualTo("0");
              }
            });
    assertThat(thrown).containsOnlyNulls();
  }
}

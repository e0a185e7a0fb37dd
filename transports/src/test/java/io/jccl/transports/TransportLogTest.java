package io.jccl.transports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Buffer;
import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.UniqueId;
import io.jccl.internal.settings.Subsystem;
import io.jccl.testing.Ranks;
import io.jccl.testing.StandardOutput;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The lines of the log that only real transports and a real rendezvous write. */
class TransportLogTest {

  @Test
  void everySubsystemHasSomethingToSay() {
    Runnable job =
        () ->
            Ranks.run(
                3,
                rank ->
                    ForcedTransport.SHM.options(
                        "MCCL_DEBUG",
                        "INFO",
                        "MCCL_DEBUG_SUBSYS",
                        "ALL",
                        "JCCL_HOST_ID",
                        "node" + rank / 2),
                comm -> {
                  comm.barrier();
                  comm.group(
                      () -> {
                        comm.send(Buffer.of(new int[1]), (comm.rank() + 1) % 3);
                        comm.receive(Buffer.of(new int[1]), (comm.rank() + 2) % 3);
                      });
                });
    assertThat(
            Pattern.compile(" JCCL INFO ([^ :]+)")
                .matcher(StandardOutput.of(job))
                .results()
                .map(line -> line.group(1))
                .distinct())
        .map(Subsystem::valueOf)
        .containsExactlyInAnyOrder(Subsystem.values());
  }

  @Test
  void aFailureToJoinIsAWarningThatKeepsTheSecret() {
    String id;
    try (UniqueId closedAtOnce = UniqueId.create()) {
      id = closedAtOnce.encode();
    }
    Map<String, String> options = Map.of("MCCL_DEBUG", "TRACE", "HCCL_CONNECT_TIMEOUT", "1");
    Runnable joining =
        () ->
            assertThatThrownBy(() -> Communicator.join(id, 0, 2, options))
                .isInstanceOf(JcclException.class);
    assertThat(StandardOutput.of(joining))
        .contains("JCCL WARN joining failed: ")
        .doesNotContain(id);
  }
}

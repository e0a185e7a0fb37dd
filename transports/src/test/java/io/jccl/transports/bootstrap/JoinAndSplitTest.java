package io.jccl.transports.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.testing.Ranks;
import io.jccl.testing.RecordingLauncher;
import io.jccl.transports.ForcedTransport;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What ranks hear of each other while they join or split, over real control connections. */
class JoinAndSplitTest {
  @Test
  void ranksWhoseAlgorithmsDifferFailAtStartUpWithBothValues() {
    Throwable[] thrown =
        Ranks.threads(
            2,
            (id, rank) ->
                Communicator.join(
                    id, rank, 2, Map.of("HCCL_ALGO", rank == 0 ? "level1:NB" : "level1:ring")));
    assertThat(thrown)
        .allSatisfy(
            e ->
                assertThat(e)
                    .isInstanceOf(JcclException.class)
                    .hasMessageContainingAll("HCCL_ALGO", "level1:NB", "level1:ring"));
  }

  @Test
  void aChildInheritsOptionsUnlessItIsGivenItsOwn() {
    Ranks.run(
        2,
        ForcedTransport.SOCKET.options(),
        comm -> {
          Communicator same = comm.split(0, 0);
          Communicator other = same.split(0, 0, Map.of("MCCL_SHM_DISABLE", "0"));
          same.barrier();
          other.barrier();
          assertThat(same.describe()).contains("over Socket");
          assertThat(other.describe()).contains("over SHM");
          comm.close();
          assertThatIllegalStateException()
              .isThrownBy(other::barrier)
              .withMessageContaining("closed");
        });
  }

  @Test
  void aStallInJoiningNamesTheRanksThatHaveNotCome() {
    RecordingLauncher launcher = new RecordingLauncher();
    Throwable[] thrown =
        Ranks.threads(
            4,
            (id, rank) -> {
              if (rank == 2) {
                Ranks.eventually(() -> !launcher.reports.isEmpty());
              }
              Communicator.join(id, rank, 4, Map.of("JCCL_STALL_WARNING", "0.5"), launcher).close();
            });
    assertThat(thrown).containsOnlyNulls();
    assertThat(launcher.reports)
        .filteredOn(text -> text.startsWith("joining is stalled"))
        .singleElement()
        .asString()
        .matches(".* waited 0.5 s for ranks? .*, which did not join");
  }
}

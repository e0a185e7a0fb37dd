package io.jccl.transports.bootstrap;

import static io.jccl.ReduceOp.SUM;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.jccl.Communicator;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.UniqueId;
import io.jccl.testing.Ranks;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Rank 1 is a process of its own, to be frozen. The fault campaign does much more of this. */
class LostRankTest {
  private static final Map<String, String> OPTIONS = Map.of("JCCL_HEARTBEAT_TIMEOUT", "2");

  private Process process;

  /** Sums until that fails, and prints why. */
  public static void main(String[] arguments) throws IOException {
    String id = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
    try (Communicator comm = Communicator.join(id, 1, 3, OPTIONS)) {
      System.out.println(sumUntilFailure(comm).getMessage());
    }
  }

  private static JcclException sumUntilFailure(Communicator comm) {
    return catchThrowableOfType(
        JcclException.class,
        () -> {
          while (true) {
            sum(comm);
          }
        });
  }

  private static void sum(Communicator comm) {
    int[] sum = {1};
    comm.allReduce(sum, SUM);
    assertThat(sum).containsExactly(3);
  }

  private void start(UniqueId id) throws IOException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String classPath = System.getProperty("java.class.path");
    process =
        new ProcessBuilder(java, "-XX:TieredStopAtLevel=1", "-cp", classPath, getClass().getName())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    process.outputWriter().append(id.encode()).close();
  }

  private void signal(String name) throws Exception {
    new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor();
  }

  @AfterEach
  void endProcess() {
    process.destroyForcibly();
  }

  @Test
  @Tag("JCCL_HEARTBEAT_TIMEOUT")
  void aShortPauseIsNotBlamedAndALongOneIs() throws Exception {
    try (UniqueId id = UniqueId.create()) {
      start(id);
      Throwable[] thrown =
          Ranks.threads(
              id,
              2,
              (text, thread) -> {
                try (Communicator comm = Communicator.join(text, 2 * thread, 3, OPTIONS)) {
                  if (thread == 0) {
                    signal("STOP");
                    Thread.sleep(1_000);
                    signal("CONT");
                  }
                  for (int call = 0; call < 20; call++) {
                    sum(comm);
                  }
                  if (thread == 0) {
                    signal("STOP");
                  }
                  throw sumUntilFailure(comm);
                }
              });
      for (Throwable failure : thrown) {
        assertThat(((JcclException) failure).reason()).isEqualTo(Reason.LOST);
        assertThat(((JcclException) failure).rank()).hasValue(1);
        assertThat(failure)
            .hasMessageStartingWith("rank 1 is frozen")
            .hasMessageContainingAll(
                "no heartbeat for 2 s. JCCL_HEARTBEAT_TIMEOUT",
                "Rank 1 is in process " + process.pid(),
                "AllReduce(sum) of 1 int32; call ",
                "rank 1: no answer");
      }
    }
    signal("CONT");
    assertThat(process.inputReader().readLine()).matches("rank 1 (is|was) frozen.*");
  }
}

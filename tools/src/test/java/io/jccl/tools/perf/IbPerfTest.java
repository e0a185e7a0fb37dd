package io.jccl.tools.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.tools.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The command on a real adapter. Its settings go through the file that the environment names. */
@EnabledIfSystemProperty(
    named = "jccl.test.rdma",
    matches = ".+",
    disabledReason = ".ci/soft-roce runs it")
class IbPerfTest {
  private final boolean full = System.getProperty("jccl.test.rdma").equals("full");
  private final Path conf = Path.of(System.getenv("MCCL_CONF_FILE"));
  private final StringWriter output = new StringWriter();

  private void set(String... lines) throws IOException {
    Files.writeString(
        conf, "MCCL_NET=IB\nMCCL_SHM_DISABLE=1\nMCCL_P2P_DISABLE=1\n" + String.join("\n", lines));
  }

  @AfterEach
  void unset() throws IOException {
    Files.writeString(conf, "");
  }

  private int jccl(String arguments) {
    PrintWriter writer = new PrintWriter(output, true);
    return Main.commandLine().setOut(writer).setErr(writer).execute(arguments.split(" "));
  }

  private long rows() {
    return output.toString().lines().filter(line -> line.matches(" *\\d+ .*")).count();
  }

  private void assertRight(String arguments, int sizes) {
    assertThat(jccl("perf " + arguments + " --cold -n 1 -w 0")).as(output::toString).isZero();
    assertThat(output.toString()).contains("over IB with", "# Out of bounds values : 0 OK");
    assertThat(rows()).isEqualTo(sizes);
  }

  /** The short form gives each operator one of the set-ups, in turn. */
  static Stream<Arguments> operatorsAndQueuePairs() {
    boolean full = System.getProperty("jccl.test.rdma").equals("full");
    List<int[]> setUps =
        List.of(new int[] {1, 0}, new int[] {3, 0}, new int[] {3, 1}, new int[] {1, 1});
    return Stream.of(Workload.values())
        .flatMap(
            operator ->
                (full ? setUps : List.of(setUps.get(operator.ordinal() % 3)))
                    .stream().map(setUp -> Arguments.of(operator, setUp[0], setUp[1])));
  }

  /** The sizes lie below the threshold of adaptive routing, above it, and past that of offers. */
  @ParameterizedTest
  @MethodSource("operatorsAndQueuePairs")
  void everyOperatorIsRight(Workload operator, int pairs, int split) throws IOException {
    set(
        "MCCL_IB_QPS_PER_CONNECTION=" + pairs,
        "MCCL_IB_SPLIT_DATA_ON_QPS=" + split,
        "HCCL_DETERMINISTIC=true");
    assertRight(
        operator + " --threads --ranks " + (full ? 3 : 2) + " -d int64 --sizes 2400,48000,240000",
        3);
  }

  @Tag("slow")
  @Test
  void processesOnThreeServersMeasureTheirLinksAndAgree() throws IOException {
    set();
    assertRight("allreduce --layout 1,1,1 --sizes 8,64K,3M", 3);
  }

  @Test
  void aKilledRankEndsItsPeersCalls() throws Exception {
    set("HCCL_DETERMINISTIC=true");
    int ranks = full ? 3 : 2;
    CompletableFuture<Integer> status =
        CompletableFuture.supplyAsync(
            () -> jccl("perf allreduce --cold -b 256K -e 512K -i 8 -n 2 --ranks " + ranks));
    while (rows() == 0) {
      assertThat(status).as(output::toString).isNotDone();
      Thread.sleep(200);
    }
    List<ProcessHandle> others = ProcessHandle.current().children().toList();
    others.get(0).destroyForcibly();
    assertThat(status.get()).isEqualTo(1);
    assertThat(output.toString()).containsPattern("jccl: .*rank [12]");
    assertThat(others).hasSize(ranks - 1);
  }

  @Tag("slow")
  @Test
  void theDoctorListsThePortAndItsGids() throws IOException {
    set("HCCL_DETERMINISTIC=true");
    assertThat(jccl("doctor")).as(output::toString).isZero();
    assertThat(output.toString())
        .contains("rxe0:1", "GID 1 (10.77.0.1, RoCE v2, dummy0)", "over IB");
  }
}

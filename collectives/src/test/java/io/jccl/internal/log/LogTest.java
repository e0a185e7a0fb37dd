package io.jccl.internal.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.jccl.Buffer;
import io.jccl.JcclException;
import io.jccl.ReduceOp;
import io.jccl.internal.settings.HostIdentity;
import io.jccl.testing.Ranks;
import io.jccl.testing.StandardOutput;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LogTest {
  @TempDir Path folder;

  @ParameterizedTest
  @Tag("MCCL_DEBUG")
  @CsvSource({
    "'', ''",
    "version, VERSION",
    "Warn, VERSION WARN",
    "INFO, VERSION WARN INFO",
    "TRACE, VERSION WARN INFO TRACE"
  })
  void eachLevelAddsItsLinesToThoseBefore(String level, String shown) {
    String log = outputWith("MCCL_DEBUG", level);
    assertThat(found(" JCCL (\\w+) ", log)).containsExactlyInAnyOrder(wordsOf(shown));
    assertThat(log.lines())
        .allMatch(line -> line.matches("\\S+:\\d+:\\d+ \\[[01]] JCCL .+| {4}.*"));
  }

  @ParameterizedTest
  @Tag("MCCL_DEBUG_SUBSYS")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          coll                                         | COLL
          P2P,ENV                                      | P2P ENV
          ^INIT,BOOTSTRAP,SHM,NET,GRAPH,TUNING,ALLOC   | COLL P2P ENV
          COLL,P2P,^P2P                                | COLL
          """)
  void subsystemsFilterInfoLinesButNotWarnings(String subsystems, String shown) {
    String log = outputWith("MCCL_DEBUG", "INFO", "MCCL_DEBUG_SUBSYS", subsystems);
    assertThat(found(" JCCL INFO (\\w+): ", log)).containsExactlyInAnyOrder(wordsOf(shown));
    assertThat(log).contains("JCCL WARN rank 0 failed");
  }

  @Test
  void infoLinesTellOfCallsAndOfWhereSettingsCameFrom() {
    assertThat(
            outputWith(
                "MCCL_DEBUG", "INFO", "MCCL_DEBUG_SUBSYS", "ALL", "HCCL_OP_EXPANSION_MODE", "AIV"))
        .contains(
            "[1] JCCL INFO COLL: call 1, AllReduce(sum) of 3 int32",
            "[0] JCCL INFO P2P: a send of 2 int64 to rank 1",
            "ENV: MCCL_DEBUG=\"INFO\" (from option)\n",
            "ENV: HCCL_OP_EXPANSION_MODE=\"AIV\" (from option) has no effect: ");
  }

  @Test
  @Tag("MCCL_CONF_FILE")
  void aConfFileCanTurnTheLogOn() throws IOException {
    Path file = Files.writeString(folder.resolve("site.conf"), "export NCCL_DEBUG=Info");
    assertThat(outputWith("MCCL_CONF_FILE", file.toString()))
        .contains("ENV: MCCL_DEBUG=\"Info\" (from " + file + ":1)");
  }

  @Test
  void linksAreMeasuredOnceInAProcessAndNeverWhenDeterministic() {
    String[] tuning = {"MCCL_DEBUG", "INFO", "MCCL_DEBUG_SUBSYS", "TUNING", "JCCL_HOST_ID", "new"};
    assertThat(outputWith(tuning)).contains("inside a server, as measured");
    assertThat(outputWith(tuning))
        .contains("inside a server, as remembered")
        .doesNotContain("measured");
    assertThat(outputWith(ArrayUtils.addAll(tuning, "HCCL_DETERMINISTIC", "true")))
        .doesNotContain("inside a server");
  }

  @Test
  void aRefusedCallIsAWarning() {
    Ranks.Body mistakes =
        comm -> {
          Buffer data = Buffer.of(new int[1]);
          assertThatThrownBy(() -> comm.broadcast(data, 7));
          assertThatThrownBy(() -> comm.send(data, 0));
          comm.close();
          assertThatThrownBy(comm::barrier);
        };
    assertThat(
            StandardOutput.of(() -> Ranks.run(1, Map.of("MCCL_DEBUG", "WARN"), mistakes)).lines())
        .filteredOn(line -> line.contains("JCCL WARN a call is refused: "))
        .satisfiesExactly(
            line -> assertThat(line).contains("root 7 is not a rank"),
            line -> assertThat(line).contains("this rank itself, has no match"),
            line -> assertThat(line).contains("the communicator is closed"));
  }

  @Test
  @Tag("MCCL_DEBUG_FILE")
  void theFileIsNamedByHostAndProcessAndOverwrittenOnce() throws IOException {
    String name =
        "%s.%s.%%p.%%x".formatted(HostIdentity.machineName(), ProcessHandle.current().pid());
    Path file = Files.writeString(folder.resolve(name), "from the last run\n");
    for (int i = 0; i < 2; i++) {
      assertThat(outputWith("MCCL_DEBUG", "WARN", "MCCL_DEBUG_FILE", folder + "/%h.%p.%%p.%x"))
          .isEmpty();
    }
    assertThat(Files.readAllLines(file))
        .doesNotContain("from the last run")
        .filteredOn(line -> line.contains("[0] JCCL WARN rank 0 failed"))
        .hasSize(2);
  }

  @ParameterizedTest
  @CsvSource({"''", "VERSION"})
  void theFileIsLeftAloneBelowWarn(String level) {
    outputWith("MCCL_DEBUG", level, "MCCL_DEBUG_FILE", folder + "/log");
    assertThat(folder).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource({"no-such-folder/log, No such file", "/dev/full, No space left"})
  void aFileThatCannotBeWrittenGivesWayToStandardOutput(String name, String reason) {
    assertThat(outputWith("MCCL_DEBUG", "WARN", "MCCL_DEBUG_FILE", "" + folder.resolve(name)))
        .contains("The log goes to standard output", name, reason, "JCCL WARN rank 0 failed");
  }

  @Test
  void anInterruptedRankLeavesTheFileOpen() {
    Path file = folder.resolve("log");
    Ranks.run(
        1,
        Map.of("MCCL_DEBUG", "TRACE", "MCCL_DEBUG_FILE", file.toString()),
        comm -> {
          Thread.currentThread().interrupt();
          assertThatThrownBy(comm::barrier).isInstanceOf(JcclException.class);
          assertThat(Thread.interrupted()).isTrue();
        });
    assertThat(file).content().contains("#1 barrier", "was interrupted", "#2 close");
  }

  private static String[] wordsOf(String text) {
    return text.isEmpty() ? new String[0] : text.split(" ");
  }

  private static List<String> found(String pattern, String log) {
    return Pattern.compile(pattern).matcher(log).results().map(m -> m.group(1)).distinct().toList();
  }

  /** The output of two ranks that make a collective and a message, before rank 0 fails. */
  private static String outputWith(String... namesAndValues) {
    CyclicBarrier passed = new CyclicBarrier(2);
    Ranks.Body job =
        comm -> {
          comm.allReduce(new int[3], ReduceOp.SUM);
          if (comm.rank() == 0) {
            comm.send(Buffer.of(new long[2]), 1);
          } else {
            comm.receive(Buffer.of(new long[2]), 0);
            // Otherwise it would hear of the failure at any time, even during the next test.
            comm.close();
          }
          passed.await();
          if (comm.rank() == 0) {
            comm.abort(new Exception("on purpose"));
          }
        };
    Map<String, String> options = new HashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      options.put(namesAndValues[i], namesAndValues[i + 1]);
    }
    return StandardOutput.of(() -> Ranks.run(2, options, job));
  }
}

package io.jccl.tools.replay;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Traces of jobs that went wrong, and files that are not quite traces. */
class WrittenTraceTest {
  @TempDir Path folder;

  /** Each argument has one rank's calls, between semicolons and with some fields left out. */
  private static String log(String... ranks) {
    StringBuilder log = new StringBuilder();
    for (int rank = 0; rank < ranks.length; rank++) {
      String join = "join size=%s server=0 superpod=0;".formatted(ranks.length);
      int number = 0;
      for (String call : (join + ranks[rank]).split("; *", 0)) {
        String more = call.contains("count") ? " input=heap output=heap" : "";
        more += call.contains("count") && !call.contains("type") ? " type=int32" : "";
        log.append(
            "node:%1$s:1 [%1$s] JCCL TRACE c0ffee #%2$s %3$s\n"
                .formatted(rank, number++, call + more));
      }
    }
    return log.toString();
  }

  private String replay(String log, int status, String... options) throws IOException {
    Path file = Files.writeString(folder.resolve("log"), log);
    Replayed replayed = Replayed.with(ArrayUtils.addAll(new Object[] {file}, (Object[]) options));
    assertThat(replayed.status()).as(replayed.output()).isEqualTo(status);
    return replayed.output().replace(folder + "/", "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          AllReduce op=sum count=4        | AllReduce op=max count=4          | AllReduce(max) of 4
          AllGather count=4               | AllGather count=4 type=uint32     | of 4 uint32
          Broadcast root=0 count=4        | Broadcast root=1 count=4          | with root 1
          barrier                         | split color=0 key=0               | split
          AlltoAllVC counts=1,2,3,4       | AlltoAllVC counts=1,2,3,5         | 1,2,3,5
          send peer=1 count=4             | receive peer=0 count=5            | 5 int32 from rank 0
          """)
  void reportsTheFirstDisagreementAndRunsNothing(String first, String second, String told)
      throws IOException {
    String log = log("barrier;" + first + ";barrier", "barrier;" + second + ";AllGather count=1");
    assertThat(replay(log, 1))
        .contains("the ranks disagree", "(log:3)", "(log:7)", told)
        .doesNotContain("log:8", "total ms");
  }

  @Test
  void holdsEachPairOfAnAllToAllVToOneCount() throws IOException {
    String call = "AlltoAllV input.offsets=0,9 output.offsets=0,9 input.counts=%s output.counts=%s";
    assertThat(replay(log(call.formatted("1,2", "1,3"), call.formatted("3,4", "7,4")), 1))
        .contains("rank 0 sends 2 to rank 1", "rank 1 expects 7");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          barrier                     | its trace ends
          barrier; close              | it closed the communicator (log:9)
          barrier; abort "oom"; close | it aborted with "oom" (log:9)
          """)
  void blamesTheRankThatStopsAndNotThoseThatWaitForIt(String calls, String ending)
      throws IOException {
    String log = log("barrier; receive peer=1 count=1", "barrier; receive peer=2 count=1", calls);
    // Rank 1 would have sent next, so its trace ends in the call that hung.
    assertThat(replay(log, 1))
        .contains(
            "rank 2 stops early", "rank 1 needs it for receive of 1 int32 from rank 2 (log:6)")
        .contains("rank 2 got as far as barrier (log:8), and then " + ending);
  }

  @ParameterizedTest
  @CsvSource({"send peer=1 count=1", "Broadcast root=0 count=1"})
  void findsACallThatEndedButThatNobodyMatched(String call) throws IOException {
    assertThat(replay(log(call + "; close", "close"), 1))
        .contains("rank 1 stops early", "(log:2)", "rank 1 made no call");
  }

  @Test
  void findsRanksThatWaitForEachOther() throws IOException {
    String calls =
        "async calls=1; receive peer=%1$s count=1; async calls=1; send peer=%1$s count=1";
    assertThat(replay(log(calls.formatted(1), calls.formatted(0)), 1))
        .contains("wait for each other", "rank 0 needs rank 1 for receive", "(log:3)", "(log:8)");
  }

  @Test
  void ranksMayGroupAndInterleaveTheirCallsDifferently() throws IOException {
    String log =
        log(
            "send peer=1 count=2; Broadcast root=0 count=1; barrier",
            "group calls=3; Broadcast root=0 count=1; barrier; receive peer=0 count=2");
    assertThat(replay(log, 0)).contains("MCCL_P2P_DISABLE=1", "send of 2 int32", "and 2 more");
  }

  @Test
  void readsLinesAmongOtherOutput() throws IOException {
    UnaryOperator<String> mixed = line -> "epoch 3 \u2588\r\n[1,0]<stdout>:" + line + " \r\n";
    String log = String.join("", log("barrier", "barrier").lines().map(mixed).toList());
    assertThat(replay("\uFEFF" + log, 0, "--check")).contains("layout 2: the ranks agree");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Allreduce op=sum count=4     | unknown call "Allreduce"
          AllReduce count=4            | op= is missing
          AllReduce op=sum count=-4    | count= needs a number from 0
          AllGather count=1 type=float | type= needs one of [int8
          send peer=1 count=1          | peer= needs a number from 0 to 0, not "1"
          AlltoAllVC counts=1,2        | counts= needs 1 numbers, but has 2
          barrier now                  | "now" is not a new key=value
          """)
  void aBadLineIsAnErrorWithItsPlace(String call, String told) throws IOException {
    assertThat(replay(log("barrier;" + call), 2)).startsWith("jccl: log:3: ").contains(told);
  }

  @Test
  void saysWhatIsMissing() throws IOException {
    String log = log("barrier; barrier", "barrier; barrier");
    assertThat(replay(log.replaceAll(".*\\[1].*\n", ""), 2)).contains("no line of rank 1");
    assertThat(replay(log.replaceAll(".*#0.*\n", ""), 2)).contains("log:1: rank 0 has no join");
    assertThat(replay(log.replaceAll(".*#1.*\n", ""), 2)).contains("log:2: expected line #1");
    assertThat(replay(log + log, 2)).contains("log:7: expected line #3", "once");
    assertThat(replay("hello\n", 2)).contains("MCCL_DEBUG=TRACE");
    assertThat(Replayed.with(folder.resolve("none")).output()).contains("cannot read");
  }

  @Test
  void takesNoFileNameFromATrace() throws IOException {
    Path named = folder.resolve("named");
    replay(log("barrier").replace("join", "join MCCL_TOPO_DUMP_FILE=" + named), 0);
    assertThat(named).doesNotExist();
  }

  @Test
  void comparesJobsThatAreTooLargeToRun() throws IOException {
    String manyRanks = log(Collections.nCopies(65, "barrier").toArray(String[]::new));
    assertThat(replay(manyRanks, 2)).contains("has 65 ranks and at most 64", "--check");
    assertThat(replay(manyRanks, 0, "--check")).contains("the ranks agree");
    assertThat(replay(log("AllGather count=99999999999999"), 2)).contains("bytes of buffers");
  }

  @Test
  void refusesFilesPastTheLimit() throws IOException {
    Path file = folder.resolve("huge");
    try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
      sparse.setLength(1L << 40);
    }
    assertThat(Replayed.with(file))
        .matches(replayed -> replayed.status() == 2 && replayed.output().contains("256 MiB"));
  }
}

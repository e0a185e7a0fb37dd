package io.jccl.tools.perf;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import io.jccl.Buffer;
import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.tools.Main;
import io.jccl.tools.perf.Workload.InputPart;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PerfCommandTest {
  private record Run(int status, String out, String err) {
    List<String[]> rows() {
      return out.lines()
          .filter(line -> !line.startsWith("#"))
          .map(line -> line.strip().split(" +"))
          .toList();
    }
  }

  private static Run perf(String arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status =
        Main.commandLine()
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(("perf " + arguments + " --cold").split(" "));
    return new Run(status, out.toString(), err.toString());
  }

  private static void assertPassed(Run run) {
    assertThat(run.status()).as(run.err()).isZero();
    assertThat(run.out()).contains("# Out of bounds values : 0 OK", "# Avg bus bandwidth");
  }

  @ParameterizedTest
  @EnumSource
  void everyOperatorIsCheckedOnALayoutOfThreeLevels(Workload workload) {
    Run run = perf(workload + " --layout 2,1/2 --threads -b 20 -e 20K -f 1024 -n 1 -r 3");
    assertPassed(run);
    assertThat(run.out()).contains("Socket");
    assertThat(run.rows()).map(row -> row[0]).containsExactly("20", "20480");
    assertThat(run.rows()).allSatisfy(row -> assertThat(row).hasSize(13));
    assertThat(run.rows().get(1)[12]).isEqualTo(workload.runsInPlace() ? "0" : "N/A");
  }

  @Test
  void everyTypeAndReductionIsCheckedOnTheHeap() {
    Run run = perf("allreduce --ranks 3 --threads --memory heap -b 1K -e 1K -d all -o all -n 1");
    assertPassed(run);
    assertThat(run.rows()).map(row -> row[2] + " " + row[3]).hasSize(50).doesNotHaveDuplicates();
  }

  @Test
  void processesShareMemoryAndTheJsonHasTheFigures(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("figures.json");
    Run run = perf("allgather --ranks 2 -b 1M -e 3M -d half -J " + file);
    assertPassed(run);
    assertThat(run.out()).contains("over SHM");
    PerfReport.Document document =
        new Gson().fromJson(Files.readString(file), PerfReport.Document.class);
    assertThat(document.results())
        .map(PerfReport.Row::count)
        .containsExactly(1L << 18, 2L << 18, 3L << 18);
    PerfReport.Measurement figures = document.results().get(0).inPlace();
    assertThat(figures.algbw())
        .isEqualTo((1 << 20) / figures.time() / 1e3)
        .isEqualTo(2 * figures.busbw());
  }

  @Test
  void ranksThatAreStartedApartJoinThroughAFile(@TempDir Path folder) {
    String common = "broadcast --ranks 2 --sizes 4K -r all --join " + folder.resolve("id");
    CompletableFuture<Run> other = CompletableFuture.supplyAsync(() -> perf(common + " --rank 1"));
    Run first = perf(common + " --rank 0");
    assertPassed(first);
    assertThat(first.rows()).map(row -> row[4]).containsExactly("0", "1");
    assertThat(other.join()).isEqualTo(new Run(0, "", ""));
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aFileThatHoldsNoIdIsBadUsage(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("notes"), "no id");
    Run run = perf("allreduce --ranks 2 --rank 1 --join " + file);
    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains("cannot --join", "the unique id").doesNotContain("\tat ");
  }

  @Test
  void aKilledRankEndsTheRunAndIsNamed() throws InterruptedException {
    CompletableFuture<Run> run =
        CompletableFuture.supplyAsync(() -> perf("allreduce --ranks 2 --sizes 1M -n 100000"));
    while (!run.isDone() && !hasSegment()) {
      Thread.sleep(20);
    }
    ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly);
    assertThat(run.join().status()).isEqualTo(1);
    assertThat(run.join().err()).contains("rank 1").doesNotContain("\tat ");
  }

  private static boolean hasSegment() {
    try {
      return Files.readString(Path.of("/proc/self/maps")).contains(" /dev/shm/");
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          allreduce | --ranks
          allredus --ranks 2 | allredus
          allreduce --ranks 0 | not 0
          allreduce --ranks 1000 | at most 256
          allreduce --layout 2,,3 | 2,,3
          allreduce --ranks 2 -b 8X | 8X
          allreduce --ranks 2 -b 2M -e 1M | is past
          allreduce --ranks 2 -b 0 -e 1G -i 1 | more than
          allreduce --ranks 2 -d float8 | float8
          broadcast --ranks 2 -r 2 | from 0 to 1
          allreduce --ranks 2 --rank 1 | go together
          """)
  void badUsageExitsWithTwoAndNamesTheValue(String arguments, String message) {
    Run run = perf(arguments);
    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains(message);
  }

  @Test
  void theCheckCountsWrongAndMisplacedElements() {
    TestData data = new TestData(ElementType.FLOAT32, ReduceOp.MAX, 2);
    float[] values = new float[20_000];
    data.fill(Buffer.of(values), 1);
    assertThat(data.countWrong(Buffer.of(values), new InputPart(1, 0))).isZero();
    assertThat(data.countWrong(Buffer.of(values), new InputPart(0, 0))).isGreaterThan(19_000);
    assertThat(data.countWrong(Buffer.of(values), new InputPart(1, 1))).isGreaterThan(19_000);
    values[19_999] = Float.NaN;
    assertThat(data.countWrong(Buffer.of(values), new InputPart(1, 0))).isOne();
  }
}

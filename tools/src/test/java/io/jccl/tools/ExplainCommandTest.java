package io.jccl.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class ExplainCommandTest {
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  private int explain(String arguments) {
    CommandLine jccl = Main.commandLine();
    CommandLine explain = new CommandLine(new ExplainCommand());
    return explain
        .setExecutionExceptionHandler(jccl.getExecutionExceptionHandler())
        .setOut(new PrintWriter(out, true))
        .setErr(new PrintWriter(err, true))
        .execute(arguments.split(" "));
  }

  private List<String> levels() {
    return out.toString().lines().filter(line -> line.startsWith("level")).toList();
  }

  @Test
  void printsTheLevelsInUseAndThenEachCandidate() {
    assertThat(explain("allreduce 3M --layout 3x1 --conf MCCL_ALGO=ring,Tree --level1 10,8"))
        .isZero();
    assertThat(levels()).containsExactly("level1: ring");
    assertThat(out.toString())
        .contains("AllReduce of 3145728 bytes on layout 3x1", "between servers: 10 us, 8 Gbit/s")
        .doesNotContain("inside a server")
        // Four steps of 10 us, and 4 MiB at a byte a nanosecond.
        .containsPattern("(?m)^ +4234\\.\\d +4 +4194304 +4194304  ring\\R.* Tree$");
    assertThat(err.toString()).isEmpty();
  }

  @Test
  void obeysHcclAlgoAndWarnsOfASubstitute() {
    assertThat(explain("scatter 1M --layout 2x2/2x2 --conf spark.hccl.algo=level1:NB;level2:H-D_R"))
        .isZero();
    assertThat(levels()).containsExactly("level0: fullmesh", "level1: NB", "level2: NHR");
    assertThat(err.toString()).contains("warning: Scatter: level2 takes NHR in place of H-D_R");
  }

  @Test
  void explainsOneServer() {
    assertThat(explain("alltoallv 0 --ranks 4")).isZero();
    assertThat(levels()).containsExactly("level0: fullmesh");
  }

  @Test
  void explainsThousandsOfRanks() {
    assertThat(explain("allreduce 1G --layout 512x8")).isZero();
    assertThat(levels())
        .satisfiesExactly(
            line -> assertThat(line).matches("level0: \\S+"),
            line -> assertThat(line).matches("level1: \\S+"));
  }

  @Test
  void saysThatDeterminismIgnoresTheGivenFigures() {
    assertThat(explain("reduce 1K --layout 2x1 --level1 1,1 --conf HCCL_DETERMINISTIC=true"))
        .isZero();
    assertThat(out.toString()).contains("25 us, 10 Gbit/s");
    assertThat(err.toString()).contains("default link figures");
  }

  @Test
  void showsTheFiguresThatPriceCollNetAndNotIgnoredOnes() {
    String settings = " --conf MCCL_COLLNET_ENABLE=1 --conf JCCL_MEASURE_LINKS=0";
    assertThat(explain("allreduce 1K --layout 2x1 --collnet 1,400" + settings)).isZero();
    assertThat(out.toString()).contains("CollNet: 25 us, 10 Gbit/s");
    assertThat(err.toString()).contains("default link figures");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          allreduse 1K --ranks 2                             | "allreduse"; the nearest is allreduce
          sendrecv 1K --ranks 2                              | straight to its peer
          allreduce 1.5K --ranks 2                           | Bad size "1.5K"
          allreduce 1K --layout 2,,3                         | Bad layout "2,,3"
          allreduce 1K --ranks 0                             | --ranks must be from 1 to 32768, not 0
          allreduce 1K                                       | --layout
          allreduce 1K --ranks 2 --layout 2                  | mutually exclusive
          allreduce 1K --ranks 2 --level0 5,0                | Bad value "5,0" for --level0
          allreduce 1K --ranks 2 --conf HCCL_ALGO=level1:nhr | "nhr"; the nearest is NHR
          """)
  void badUsageExitsWithTwoAndNamesTheValue(String arguments, String message) {
    assertThat(explain(arguments)).isEqualTo(2);
    assertThat(err.toString()).contains(message);
    assertThat(out.toString()).isEmpty();
  }
}

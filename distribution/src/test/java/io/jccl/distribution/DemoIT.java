package io.jccl.distribution;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs {@code bin/jccl demo} as a user does, from another folder. */
class DemoIT {
  private static final List<String> KINDS = List.of("iris", "wild rose", "<script>");

  private record Run(int status, List<String> out, String err, Path start) {}

  @Test
  void learnsTheDigitsWithIdenticalReplicas(@TempDir Path folder) throws Exception {
    Run run = demo(folder, "--report", "my report.html");
    assertLearns(run, 1437, 360, "SHM");
    assertThat(run.err()).contains("epoch 1/20", "epoch 20/20").doesNotContain("\r");
    assertThat(run.start().toFile().list()).containsExactly("my report.html");
    assertThat(run.start().resolve("my report.html")).content().contains("Validation accuracy");
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void learnsTheDigitsWithPyTorch(@TempDir Path folder) throws Exception {
    Run run = demo(folder, "--framework", "pytorch", "--report=r.html");
    assertLearns(run, 1437, 360, "SHM");
    assertThat(run.start().resolve("r.html")).content().contains("DJL Block");
  }

  @ParameterizedTest
  @ValueSource(strings = {"dl4j", "pytorch"})
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void learnsAUsersOwnFileOverTcpWithStrictKryo(String framework, @TempDir Path folder)
      throws Exception {
    var csv = new StringBuilder("\ufeffpetal length;petal.width;<b>kind</b>\r\n");
    for (int i = 0; i < 300; i++) {
      csv.append("%d,%d;%d;%s\r\n".formatted(i / 100 * 3, i % 7, i % 11, KINDS.get(i / 100)));
    }
    Path data = Files.writeString(folder.resolve("_flowers [1], copy.CSV"), csv);
    Run run =
        demo(
            folder,
            "--data",
            data.toString(),
            "--label",
            "<b>kind</b>",
            "--report=r.html",
            "--framework=" + framework,
            "--conf=spark.mccl.shm.disable=1",
            "--conf=spark.serializer=org.apache.spark.serializer.KryoSerializer",
            "--conf=spark.kryo.registrationRequired=true");
    assertLearns(run, 240, 60, "Socket");
    assertThat(run.start().resolve("r.html"))
        .content()
        .contains("&lt;b&gt;kind", "&lt;script&gt;", "petal.width", "wild rose")
        .doesNotContain("<script", "<b>");
  }

  @Test
  @EnabledIfSystemProperty(named = "jccl.test.long", matches = "true")
  void saysWhatIsWrongWithAFileAndLeavesNothingBehind(@TempDir Path folder) throws Exception {
    Path data = Files.writeString(folder.resolve("a.csv"), "x,kind\n1,a\n");
    Run run = demo(folder, "--data", data.toString(), "--label", "sort", "--report=r.html");
    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err())
        .contains("jccl: there is no column \"sort\"", "\"x\", \"kind\"")
        .doesNotContain("Exception");
    assertThat(run.out()).isEmpty();
    assertThat(run.start()).isEmptyDirectory();
  }

  private static void assertLearns(Run run, int rows, int heldOut, String transport) {
    assertThat(run.status()).as(run.err()).isZero();
    assertThat(run.out()).hasSize(2);
    assertThat(run.out().get(0)).contains(rows + " rows", "over " + transport + " with", "kernels");
    Matcher last =
        Pattern.compile(
                "accuracy (\\d\\.\\d{3}) on " + heldOut + " held-out rows; 2 replicas identical")
            .matcher(run.out().get(1));
    assertThat(last.matches()).as(run.out().get(1)).isTrue();
    assertThat(Double.parseDouble(last.group(1))).isGreaterThanOrEqualTo(0.95);
  }

  private static Run demo(Path folder, String... flags) throws Exception {
    Path start = Files.createDirectory(folder.resolve("any folder"));
    Path temporary = Files.createDirectory(folder.resolve("tmp"));
    Path out = folder.resolve("out");
    Path err = folder.resolve("err");
    List<String> command =
        new ArrayList<>(List.of(Path.of("../bin/jccl").toRealPath().toString(), "demo"));
    command.addAll(List.of(flags));
    var builder =
        new ProcessBuilder(command)
            .directory(start.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    builder.environment().put("TMPDIR", temporary.toString());
    Process demo = builder.start();
    try {
      demo.waitFor();
    } finally {
      demo.destroy();
    }

    assertThat(err).content().doesNotContain("Building JCCL");
    assertThat(temporary).as(Files.readString(err)).isEmptyDirectory();
    return new Run(demo.exitValue(), Files.readAllLines(out), Files.readString(err), start);
  }
}

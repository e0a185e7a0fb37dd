package io.jccl.tools.demo;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.tools.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The runs that train are tests of the distribution module, which is built after Spark's jars. */
class DemoCommandTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "spark.mccl.shm.disable=perhaps | 2 | \"perhaps\" for MCCL_SHM_DISABLE",
        "MCCL_SHM_DISABLE=1             | 2 | takes Spark keys",
        "spark.mccl.shm.disable         | 2 | KEY=VALUE",
        "spark.mccl.conf.file=/no/such  | 2 | /no/such",
        "spark.mccl.shm.disabel=1       | 1 | nearest known one is spark.mccl.shm.disable",
        "spark.mccl.socket.ifname==lo   | 1 | jccl-demo.jar is missing"
      })
  void explainsWhatIsWrongBeforeItStartsSpark(String conf, int status, String message) {
    var err = new StringWriter();
    assertThat(Main.commandLine().setErr(new PrintWriter(err)).execute("demo", "--conf", conf))
        .isEqualTo(status);
    assertThat(err.toString()).contains(message).doesNotContain("Starting Spark");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--data=DIR/a.csv | --label",
        "--label=kind | --data",
        "--framework=keras | PYTORCH",
        "--data=DIR/b.csv --label=kind | b.csv\" does not exist",
        "--data=/dev/null --label=kind | a pipe or a device",
        "--report=DIR | is a folder",
        "--report=DIR/no/report.html | its folder is missing",
        "--data=DIR/a.csv --label=kind --report=DIR/./a.csv | is the data"
      })
  void refusesPathsThatWouldLoseTheRunOrTheData(String flags, String message, @TempDir Path folder)
      throws IOException {
    Path data = Files.writeString(folder.resolve("a.csv"), "kind");
    var err = new StringWriter();
    String[] arguments =
        Stream.of(("demo " + flags).split(" "))
            .map(word -> word.replace("DIR", folder.toString()))
            .toArray(String[]::new);
    assertThat(Main.commandLine().setErr(new PrintWriter(err)).execute(arguments)).isEqualTo(2);
    assertThat(err.toString().lines().findFirst().orElseThrow()).contains(message);
    assertThat(data).hasContent("kind");
  }
}

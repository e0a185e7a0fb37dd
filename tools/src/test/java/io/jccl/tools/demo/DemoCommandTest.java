package io.jccl.tools.demo;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.tools.Main;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The runs that train are tests of the examples module, which holds Spark's jars. */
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
        "spark.mccl.socket.ifname==lo   | 1 | jccl-examples.jar is missing"
      })
  void explainsWhatIsWrongBeforeItStartsSpark(String conf, int status, String message) {
    var err = new StringWriter();
    assertThat(Main.commandLine().setErr(new PrintWriter(err)).execute("demo", "--conf", conf))
        .isEqualTo(status);
    assertThat(err.toString()).contains(message).doesNotContain("Starting Spark");
  }
}

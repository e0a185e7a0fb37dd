package io.jccl.tools.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.settings.HostIdentity;
import io.jccl.tools.Main;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorCommandTest {
  @TempDir Path folder;

  /** The host's name resolves to loopback, as on Debian, and no name server is asked. */
  private String doctor(Map<String, String> environment, int status) throws Exception {
    Path hosts =
        Files.writeString(folder.resolve("hosts"), "127.0.1.1 " + HostIdentity.machineName());
    var builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-Djdk.net.hosts.file=" + hosts,
            "-cp",
            System.getProperty("java.class.path"),
            Main.class.getName(),
            "doctor");
    builder.environment().putAll(environment);
    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isEqualTo(status);
    return output;
  }

  @Test
  void warningsComeWithTheirFixAndDoNotFail() throws Exception {
    String output = doctor(Map.of("NCCL_DEBUG", "INFO", "MCCL_DEBOG", "INFO"), 0);
    assertThat(output)
        .contains("NCCL_DEBUG is in the environment", "set MCCL_DEBUG")
        .contains("the nearest known one is MCCL_DEBUG")
        .contains("resolves to 127.0.1.1, which is loopback", "SPARK_LOCAL_IP")
        .contains("listened on lo at 127.0.0.1:", "only loopback is used")
        .contains("reduces with", "over SHM", "over Socket", "problems: 0");
  }

  @Test
  void whatWouldFailAJobIsStatusOne() throws Exception {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String range = taken.getLocalPort() + "-" + taken.getLocalPort();
      assertThat(doctor(Map.of("JCCL_PORT_RANGE", range, "JCCL_SHM_DIR", folder + "/none"), 1))
          .contains("No port of JCCL_PORT_RANGE=" + range, "problems: 1")
          .contains("/none is not a writable folder", "--shm-size");
    }
  }

  @Test
  void aBadConfFileIsStatusTwoAndTheRestIsStillChecked() throws Exception {
    Path file = Files.writeString(folder.resolve("mccl.conf"), "# Ours\nMCCL_BUFFSIZE=lots\n");
    assertThat(doctor(Map.of("MCCL_CONF_FILE", file.toString()), 2))
        .contains("MCCL_BUFFSIZE", file + ":2", "reduces with");
  }
}

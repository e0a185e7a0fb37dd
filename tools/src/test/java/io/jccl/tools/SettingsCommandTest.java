package io.jccl.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.settings.SettingsTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SettingsCommandTest {
  private static String settings(Map<String, String> environment, int status) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    var builder =
        new ProcessBuilder(
            java, "-cp", System.getProperty("java.class.path"), Main.class.getName(), "settings");
    builder.environment().putAll(environment);
    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isEqualTo(status);
    return output;
  }

  @Test
  void listsEachSettingWithItsValueAndOrigin(@TempDir Path folder) throws Exception {
    Path file =
        Files.writeString(folder.resolve("mccl.conf"), "MCCL_DEBUG=WARN\nMCCL_BUFFSIZE=1M\n");
    String output = settings(Map.of("MCCL_CONF_FILE", file.toString(), "MCCL_DEBUG", "info"), 0);
    assertThat(output.lines()).hasSameSizeAs(SettingsTable.all());
    assertThat(output.replaceAll(" +", " "))
        .contains(
            "MCCL_DEBUG info environment",
            "MCCL_BUFFSIZE 1M " + file + ":2 (for debugging, not for production)",
            "HCCL_OP_EXPANSION_MODE (unset) default (no effect: ",
            "HCCL_EXEC_TIMEOUT 1836 default");
  }

  @Test
  void aBadValueIsOneLineAndStatusTwo() throws Exception {
    assertThat(settings(Map.of("MCCL_SHM_DISABLE", "maybe"), 2).lines())
        .singleElement()
        .asString()
        .contains("MCCL_SHM_DISABLE", "maybe", "environment");
  }
}

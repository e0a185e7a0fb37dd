package io.jccl.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.spi.Launcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual and the template follow the table. A failure shows the lines to put in. */
class SettingsDocsTest {
  private static final Path MANUAL = Path.of("../docs/settings.md");
  private static final Path TEMPLATE = Path.of("../conf/mccl.conf.template");

  private static final List<Setting<?>> IN_FILES =
      SettingsTable.all().stream().filter(row -> row != SettingsTable.CONF_FILE).toList();

  @Test
  void theManualHasOneRowForEachSetting() throws IOException {
    assertThat(Files.readAllLines(MANUAL).stream().filter(line -> line.matches("\\| `.CCL_.*")))
        .containsExactlyInAnyOrderElementsOf(
            SettingsTable.all().stream().map(SettingsDocsTest::manualRow).toList());
  }

  private static String manualRow(Setting<?> setting) {
    return "| `%s` | %s | %s | %s | %s |"
        .formatted(
            setting,
            setting.defaultText().isEmpty() ? "unset" : "`" + setting.defaultText() + "`",
            setting.shared() ? "yes" : "no",
            setting.help().replace("*", "\\*"),
            setting.type().accepted().replace("*", "\\*"));
  }

  @Test
  void theTemplateHasEachSettingUnderItsHelp() throws IOException {
    String template = Files.readString(TEMPLATE);
    for (Setting<?> setting : IN_FILES) {
      assertThat(template)
          .contains("# %s\n#%s=%s\n".formatted(setting.help(), setting, setting.defaultText()));
    }
  }

  @Test
  void theTemplateGivesTheDefaultsWhenUncommented(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("mccl.conf");
    Files.writeString(file, Files.readString(TEMPLATE).replaceAll("(?m)^#(?=\\w)", ""));
    Settings read = Settings.resolve(Map.of(), Launcher.NONE, Map.of(), file);
    Settings defaults = Settings.of(Map.of(), Launcher.NONE);
    assertThat(read.warnings()).isEmpty();
    for (Setting<?> setting : IN_FILES) {
      assertThat(read.origin(setting)).startsWith(file.toString());
      assertThat((Object) read.get(setting)).isEqualTo(defaults.get(setting));
    }
  }
}

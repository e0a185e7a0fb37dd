package io.jccl.internal.settings;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.spi.Launcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's tables and the template come from the table. With -Drewrite this writes them. */
class SettingsDocsTest {
  private static final Path MANUAL = Path.of("../docs/settings.md");
  private static final Path TEMPLATE = Path.of("../conf/mccl.conf.template");
  private static final String START = "<!-- From SettingsTable -->\n";
  private static final String END = "<!-- End of SettingsTable -->\n";

  private static final List<Setting<?>> IN_FILES =
      SettingsTable.all().stream().filter(row -> row != SettingsTable.CONF_FILE).toList();

  private record Section(String title, Predicate<Setting<?>> holds) {}

  private static final List<Section> SECTIONS =
      List.of(
          new Section("System settings", row -> !row.forDebugging()),
          new Section("Debugging settings: unfit for production", Setting::forDebugging));

  @Test
  void theManualHasOneRowForEachSetting() throws IOException {
    String manual = Files.readString(MANUAL);
    String tables =
        sections(
            SettingsTable.all(),
            "\n### %s\n\n| Name and default | Meaning | Accepts |\n|---|---|---|\n",
            SettingsDocsTest::manualRow);
    assertHolds(
        MANUAL,
        String.join(
            "",
            StringUtils.substringBefore(manual, START),
            START + tables + "\n" + END,
            StringUtils.substringAfter(manual, END)));
  }

  @Test
  void theTemplateHasEachSettingUnderItsHelp() throws IOException {
    String head = StringUtils.substringBefore(Files.readString(TEMPLATE), "\n\n") + "\n";
    assertHolds(
        TEMPLATE, head + sections(IN_FILES, "\n# ==== %s ====\n", SettingsDocsTest::templateEntry));
  }

  private static String sections(
      List<Setting<?>> rows, String heading, Function<Setting<?>, String> entry) {
    return SECTIONS.stream()
        .flatMap(
            section ->
                Stream.concat(
                    Stream.of(heading.formatted(section.title())),
                    rows.stream().filter(section.holds()).map(entry)))
        .collect(joining());
  }

  private static String manualRow(Setting<?> setting) {
    return "| `%s%s`%s%s | %s%s | %s |\n"
        .formatted(
            setting,
            setting.defaultText().isEmpty() ? "" : "=" + setting.defaultText(),
            setting.shared() ? "¹" : "",
            setting.flags().contains(SettingFlag.NEVER_ON_HARDWARE) ? "²" : "",
            setting.help().replace("*", "\\*"),
            setting.whyNoEffect().map(reason -> " **No effect:** " + reason + ".").orElse(""),
            setting.type().accepted().replace("*", "\\*"));
  }

  private static String templateEntry(Setting<?> setting) {
    return "\n# %s\n%s#%s=%s\n"
        .formatted(
            setting.help(),
            setting.whyNoEffect().map(reason -> "# No effect: " + reason + ".\n").orElse(""),
            setting,
            setting.defaultText());
  }

  private static void assertHolds(Path file, String expected) throws IOException {
    if (Boolean.getBoolean("rewrite")) {
      Files.writeString(file, expected);
    }
    assertThat(file).as("To update it, run this test with -Drewrite").hasContent(expected);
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

package io.jccl.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * No setting may parse and then do nothing. Some module has a test that fails if the setting is
 * ignored, and that test has the setting's name as a tag.
 */
class EffectTestsTest {
  private static final Pattern TAG = Pattern.compile("(?m)^ *@Tag\\(\"([MHJ]CCL_\\w+)\"\\)");

  @Test
  void everySettingThatActsHasATestOfItsEffect() throws IOException {
    Set<String> tags = tagsOfAllModules();
    assertThat(SettingsTable.all())
        .filteredOn(setting -> setting.acts() && !tags.contains(setting.name()))
        .as("settings with no test of their effect")
        .isEmpty();
    assertThat(tags).isSubsetOf(SettingsTable.all().stream().map(Setting::name).toList());
  }

  @Test
  void all44OfMcclsSettingsAct() {
    assertThat(SettingsTable.all())
        .filteredOn(setting -> setting.name().startsWith("MCCL_"))
        .hasSize(44)
        .allMatch(Setting::acts);
  }

  private static Set<String> tagsOfAllModules() throws IOException {
    Set<String> tags = new TreeSet<>();
    try (Stream<Path> modules = Files.list(Path.of(".."))) {
      for (Path module : modules.toList()) {
        for (Path source : filesUnder(module.resolve("src/test/java"))) {
          TAG.matcher(Files.readString(source)).results().forEach(tag -> tags.add(tag.group(1)));
        }
      }
    }
    return tags;
  }

  private static List<Path> filesUnder(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(file -> file.toString().endsWith(".java")).toList();
    }
  }
}

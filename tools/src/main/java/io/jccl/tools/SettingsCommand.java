package io.jccl.tools;

import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import io.jccl.tools.common.Subcommand;
import java.util.Map;
import picocli.CommandLine.Command;

/** {@code jccl settings}: prints the settings that a rank on this machine would have. */
@Command(
    name = "settings",
    description = "Lists every setting with its value here and where that comes from.")
final class SettingsCommand extends Subcommand implements Runnable {
  @Override
  public void run() {
    Settings settings = Settings.resolve(Map.of(), Launcher.NONE);
    settings.warnings().forEach(this::warn);
    int width = SettingsTable.all().stream().mapToInt(s -> s.name().length()).max().orElseThrow();
    for (Setting<?> setting : SettingsTable.all()) {
      String text = settings.text(setting);
      out()
          .printf(
              "%-" + width + "s  %-18s  %s%s%n",
              setting.name(),
              text.isEmpty() ? "(unset)" : text,
              settings.origin(setting),
              remarks(setting, settings));
    }
  }

  private static String remarks(Setting<?> setting, Settings settings) {
    boolean isChanged = settings.differsFromDefault(setting);
    return (setting.forDebugging() && isChanged ? "  (for debugging, not for production)" : "")
        + setting.whyNoEffect().map(reason -> "  (no effect: " + reason + ")").orElse("");
  }
}

package io.jccl.tools.doctor;

import io.jccl.internal.settings.BadSettingException;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/** Checks the settings in the environment and in the conf files. */
final class SettingsChecks {
  private SettingsChecks() {}

  /** Returns the settings in force, or the defaults if those are bad. */
  static Settings run(Findings findings) {
    pointOutNcclVariables(findings);
    Settings settings;
    try {
      settings = Settings.resolve(Map.of(), Launcher.NONE);
    } catch (BadSettingException e) {
      findings.badSetting(e.getMessage() + " The checks below take the defaults.");
      return Settings.of(Map.of(), Launcher.NONE);
    }
    settings.warnings().forEach(text -> findings.warning(text, "correct or remove it"));
    List<Setting<?>> changed =
        SettingsTable.all().stream().filter(settings::differsFromDefault).toList();
    for (Setting<?> setting : changed) {
      if (setting.forDebugging()) {
        findings.warning(
            settings.describe(setting) + " overrides an automatic choice",
            "remove it, unless you have measured a gain");
      } else {
        findings.fact(settings.describe(setting));
      }
    }
    if (changed.isEmpty()) {
      findings.fact("all settings have their defaults");
    }
    return settings;
  }

  private static void pointOutNcclVariables(Findings findings) {
    for (String name : new TreeSet<>(System.getenv().keySet())) {
      String ours = "M" + name.substring(Math.min(1, name.length()));
      if (name.startsWith("NCCL_") && System.getenv(ours) == null) {
        boolean known = SettingsTable.all().stream().anyMatch(row -> row.name().equals(ours));
        findings.warning(
            name + " is in the environment, but JCCL leaves NCCL_ variables to NCCL",
            known ? "if it is meant for JCCL too, set " + ours : "none; JCCL has no such setting");
      }
    }
  }
}

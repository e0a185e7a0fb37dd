package io.jccl.internal.tuner;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import io.jccl.spi.Launcher;
import java.util.HashMap;
import java.util.Map;

/** The defaults of a job whose reductions are to give the same bits on every run. */
public final class Reproducibility {
  private Reproducibility() {}

  /**
   * Adds the options under which the bits of a reduction depend only on the inputs and the rank
   * count. If the user has already set how to reduce, that stays, and the options only keep the
   * measurement of links out of the tuner's choice.
   */
  public static Map<String, String> addTo(Map<String, String> options, Launcher launcher) {
    Settings settings = Settings.resolve(options, launcher);
    boolean userChose =
        settings.isGiven(SettingsTable.DETERMINISTIC)
            || settings.get(SettingsTable.COLLNET_ENABLE)
            || !Tuner.settingsThatForceReductions(settings).isEmpty();
    Map<String, String> all = new HashMap<>(options);
    if (!userChose) {
      all.put(SettingsTable.DETERMINISTIC.name(), "strict");
    } else if (!settings.isGiven(SettingsTable.MEASURE_LINKS)) {
      all.put(SettingsTable.MEASURE_LINKS.name(), "0");
    }
    return all;
  }
}

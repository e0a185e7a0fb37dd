package io.jccl.internal.bootstrap;

import io.jccl.internal.log.Version;
import io.jccl.internal.settings.Setting;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Makes and compares the <em>terms</em> of a rank, which are the values that all ranks must agree
 * on: the version of JCCL and the shared settings, each by its name.
 */
public final class Terms {
  private static final String VERSION = "the version of JCCL";

  private Terms() {}

  /** Returns the terms of a rank that has these settings. */
  public static Map<String, String> of(Settings settings) {
    Map<String, String> terms = new HashMap<>();
    terms.put(VERSION, Version.TEXT);
    for (Setting<?> setting : SettingsTable.all()) {
      if (setting.shared()) {
        Object value = settings.get(setting);
        if (value instanceof Optional<?> optional) {
          value = optional.isPresent() ? optional.get() : "unset";
        }
        terms.put(setting.name(), value.toString());
      }
    }
    return terms;
  }

  /**
   * Names one of the agreed terms for which a rank offers another value. The version comes before
   * the settings, since another version may have other settings and other defaults.
   */
  public static Optional<String> firstDifference(
      Map<String, String> agreed, Map<String, String> offered) {
    return agreed.keySet().stream()
        .filter(name -> !Objects.equals(agreed.get(name), offered.get(name)))
        .min(
            Comparator.comparing((String name) -> !name.equals(VERSION))
                .thenComparing(name -> name));
  }
}

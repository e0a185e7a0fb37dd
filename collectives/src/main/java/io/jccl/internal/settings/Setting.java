package io.jccl.internal.settings;

import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * One row of the {@link SettingsTable}.
 *
 * @param defaultText the value when no source gives one, as a user would write it; may be empty
 */
public record Setting<T>(
    String name, ValueType<T> type, String defaultText, String help, Set<SettingFlag> flags) {

  public boolean shared() {
    return flags.contains(SettingFlag.SHARED);
  }

  public boolean forDebugging() {
    return flags.contains(SettingFlag.DEBUGGING);
  }

  /** Says why the setting has no effect, or is empty if it has one. */
  public Optional<String> whyNoEffect() {
    return hasEffect() ? Optional.empty() : Optional.of("the host plans every call");
  }

  public boolean hasEffect() {
    return !flags.contains(SettingFlag.NEEDS_NPU);
  }

  public String sparkKey() {
    return "spark." + name.toLowerCase(Locale.ROOT).replace('_', '.');
  }

  @Override
  public String toString() {
    return name;
  }
}

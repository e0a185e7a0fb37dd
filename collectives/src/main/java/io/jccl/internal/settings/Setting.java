package io.jccl.internal.settings;

import java.util.Locale;

/**
 * One row of the {@link SettingsTable}.
 *
 * @param defaultText the value when no source gives one, as a user would write it; may be empty
 * @param shared whether all ranks of a communicator must have the same value
 */
public record Setting<T>(
    String name, ValueType<T> type, String defaultText, boolean shared, String help) {

  public String sparkKey() {
    return "spark." + name.toLowerCase(Locale.ROOT).replace('_', '.');
  }

  @Override
  public String toString() {
    return name;
  }
}

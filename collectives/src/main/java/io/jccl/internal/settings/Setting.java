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
    String name, ValueType<T> type, String defaultText, String help, Set<Trait> traits) {

  public boolean shared() {
    return traits.contains(Trait.SHARED);
  }

  public boolean forDebugging() {
    return traits.contains(Trait.DEBUGGING);
  }

  /** Why the setting changes nothing in a run, if it is only checked. */
  public Optional<String> inertBecause() {
    return traits.stream().flatMap(trait -> trait.inertBecause().stream()).findAny();
  }

  public boolean acts() {
    return inertBecause().isEmpty();
  }

  public String sparkKey() {
    return "spark." + name.toLowerCase(Locale.ROOT).replace('_', '.');
  }

  @Override
  public String toString() {
    return name;
  }
}

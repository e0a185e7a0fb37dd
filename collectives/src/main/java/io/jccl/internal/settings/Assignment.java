package io.jccl.internal.settings;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.Strings;

/**
 * A setting's value as one source gave it, before it is parsed.
 *
 * @param key a setting's name or its Spark key, as the user wrote it
 */
record Assignment(String key, String text, String origin) {

  static List<Assignment> allOf(Map<String, String> values, String origin) {
    return new TreeMap<>(values)
        .entrySet().stream()
            .map(entry -> new Assignment(entry.getKey(), entry.getValue(), origin))
            .toList();
  }

  String name() {
    return key.startsWith("spark.")
        ? key.substring("spark.".length()).toUpperCase(Locale.ROOT).replace('.', '_')
        : key;
  }

  boolean hasOurPrefix() {
    return Strings.CS.startsWithAny(name(), "MCCL_", "HCCL_", "JCCL_");
  }

  /** Returns the origin for a message, with the key if that differs from the setting's name. */
  String place() {
    return key.equals(name()) ? origin : origin + " " + key;
  }
}

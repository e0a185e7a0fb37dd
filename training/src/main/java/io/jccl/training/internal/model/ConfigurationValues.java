package io.jccl.training.internal.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The values in a model's JSON configuration by their paths, in the order of the text. */
public record ConfigurationValues(Map<String, String> byPath) {
  /** A path whose values differ. The word "unset" stands for a value that one side lacks. */
  public record Difference(String path, String own, String other) {}

  /** Reads the JSON, without the fields of these names at any depth. */
  public static ConfigurationValues of(String json, Set<String> ignored) {
    Map<String, String> values = new LinkedHashMap<>();
    try {
      collect("configuration", new ObjectMapper().readTree(json), ignored, values);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new ConfigurationValues(values);
  }

  private static void collect(
      String path, JsonNode node, Set<String> ignored, Map<String, String> values) {
    if (node.isValueNode()) {
      values.put(path, node.toString());
    }
    for (int i = 0; node.isArray() && i < node.size(); i++) {
      collect(path + "[" + i + "]", node.get(i), ignored, values);
    }
    for (Map.Entry<String, JsonNode> field : node.properties()) {
      if (!ignored.contains(field.getKey())) {
        collect(path + "." + field.getKey(), field.getValue(), ignored, values);
      }
    }
  }

  public Optional<Difference> firstDifferenceFrom(ConfigurationValues other) {
    return Stream.concat(byPath.keySet().stream(), other.byPath.keySet().stream())
        .map(path -> new Difference(path, valueAt(path), other.valueAt(path)))
        .filter(found -> !found.own.equals(found.other))
        .findFirst();
  }

  private String valueAt(String path) {
    return byPath.getOrDefault(path, "unset");
  }
}

package io.jccl.dl4j.internal.sync;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.dl4j.internal.network.Network;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.nd4j.shade.guava.hash.Hashing;
import org.nd4j.shade.jackson.core.JsonProcessingException;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/**
 * The settings of a network that decide how it trains on from given weights, which must be the same
 * on all ranks.
 *
 * @param json DL4J's configuration of the network
 */
record TrainingSettings(String json) {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  /** These fields hold what rank 0 hands out, what DL4J notes as it runs, or how memory is used. */
  private static final Set<String> IGNORED =
      Set.of(
          "seed",
          "iterationCount",
          "epochCount",
          "variables",
          "inputLength",
          "cacheMode",
          "trainingWorkspaceMode",
          "inferenceWorkspaceMode");

  /**
   * A network with a custom layer that has no JSON trains all the same. It gets no settings, and
   * the comparison of the replicas finds ranks that differ.
   */
  static TrainingSettings of(Network network) {
    try {
      return new TrainingSettings(network.configuration());
    } catch (RuntimeException hasNoJson) {
      return new TrainingSettings("{}");
    }
  }

  long checksum() {
    return Hashing.murmur3_128().hashString(new TreeMap<>(byPath()).toString(), UTF_8).asLong();
  }

  /**
   * Names the first setting that differs. These are rank 0's settings, and the checksums differ.
   */
  String differenceFrom(TrainingSettings other, int otherRank) {
    Map<String, String> own = byPath();
    Map<String, String> others = other.byPath();
    String path =
        Stream.concat(own.keySet().stream(), others.keySet().stream())
            .filter(each -> !Objects.equals(own.get(each), others.get(each)))
            .findFirst()
            .orElseThrow();
    return "%s is %s on rank 0 and %s on rank %d"
        .formatted(
            path, own.getOrDefault(path, "unset"), others.getOrDefault(path, "unset"), otherRank);
  }

  private Map<String, String> byPath() {
    Map<String, String> values = new LinkedHashMap<>();
    try {
      collect("configuration", MAPPER.readTree(json), values);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
    return values;
  }

  private static void collect(String path, JsonNode node, Map<String, String> values) {
    if (node.isValueNode()) {
      values.put(path, node.toString());
    }
    for (int i = 0; node.isArray() && i < node.size(); i++) {
      collect(path + "[" + i + "]", node.get(i), values);
    }
    node.fields()
        .forEachRemaining(
            field -> {
              if (!IGNORED.contains(field.getKey())) {
                collect(path + "." + field.getKey(), field.getValue(), values);
              }
            });
  }
}

package io.jccl.dl4j.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.node.ObjectNode;

/**
 * What a checkpoint was trained from, on and with. The names of the fields are part of the
 * checkpoint format, and the nullable ones are those that format 1 lacks.
 *
 * @param fit an id of the call that wrote it
 * @param network DL4J's configuration of the network that the fit began with
 * @param startNorm with {@code startProjection}, the fingerprint of that network's weights
 * @param dataHash a hash of the training and validation rows, in any order
 * @param orderHash a hash of all that decides which rows a step takes
 */
public record Origin(
    String fit,
    JsonNode network,
    double startNorm,
    @Nullable Double startProjection,
    long rows,
    long dataHash,
    long orderHash,
    @Nullable FitSettings settings) {

  /** Fingerprints that differ by less than this share of the norm differ only by rounding. */
  private static final double ROUNDING = 1e-5;

  /** Says why a fit of this origin may never go on from a checkpoint of the other. */
  public Optional<String> objectionTo(Origin saved) {
    if (fit.equals(saved.fit)) {
      return Optional.empty();
    }
    JsonNode own = withoutSeeds(network);
    JsonNode other = withoutSeeds(saved.network);
    if (!own.equals(other)) {
      return Optional.of("another network: " + firstDifference("network", own, other));
    }
    if (differ(startNorm, saved.startNorm) || differ(startProjection, saved.startProjection)) {
      return Optional.of("another network: that fit began with other weights");
    }
    if (dataHash != saved.dataHash) {
      return Optional.of(
          ("other data: %d training rows there and %d here, and the checksums of training and"
                  + " validation rows differ")
              .formatted(saved.rows, rows));
    }
    List<String> shapes = new ArrayList<>();
    if (saved.settings != null) {
      FitSettings.compare(
          "inputShape", saved.settings.inputShape(), requireNonNull(settings).inputShape(), shapes);
    }
    return shapes.stream().findFirst().map("other data: "::concat);
  }

  /** Names the settings that differ, with or without the number of ranks. */
  public List<String> settingsDifferentFrom(Origin saved, boolean withRanks) {
    if (saved.settings == null) {
      return orderHash == saved.orderHash
          ? List.of()
          : List.of("the ranks, batchSize, accumulate, shuffle or seed differ");
    }
    List<String> differences = requireNonNull(settings).differencesFrom(saved.settings);
    if (withRanks) {
      FitSettings.compare("ranks", saved.settings.ranks(), settings.ranks(), differences);
    }
    return differences;
  }

  private boolean differ(@Nullable Double own, @Nullable Double saved) {
    return own != null && saved != null && Math.abs(own - saved) > ROUNDING * startNorm;
  }

  /**
   * A configuration with no seed of its own takes the clock's. That seed acts only through the
   * starting weights and the trainer's seed, and both of those are compared by themselves.
   */
  private static JsonNode withoutSeeds(JsonNode configuration) {
    JsonNode copy = configuration.deepCopy();
    copy.findParents("seed").forEach(parent -> ((ObjectNode) parent).remove("seed"));
    return copy;
  }

  private static String firstDifference(String name, JsonNode here, JsonNode saved) {
    for (var fields = here.fieldNames(); fields.hasNext(); ) {
      String field = fields.next();
      if (saved.has(field) && !here.get(field).equals(saved.get(field))) {
        return firstDifference(field, here.get(field), saved.get(field));
      }
    }
    for (int i = 0; here.isArray() && here.size() == saved.size() && i < here.size(); i++) {
      if (!here.get(i).equals(saved.path(i))) {
        return firstDifference(name, here.get(i), saved.path(i));
      }
    }
    return here.isValueNode() && saved.isValueNode()
        ? "its %s is %s, and this one's is %s".formatted(name, saved, here)
        : "they differ in " + name;
  }
}

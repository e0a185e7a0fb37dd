package io.jccl.dl4j.internal.checkpoint;

import java.util.Optional;
import org.nd4j.shade.jackson.databind.JsonNode;

/**
 * What a checkpoint was trained from and on.
 *
 * @param fit an id of the call that wrote it
 * @param network DL4J's configuration of the network that the fit began with
 * @param startNorm the Euclidean norm of that network's weights. A hash would not do: the weights
 *     that a seed gives may be rounded otherwise on another processor
 * @param dataHash of the training and validation rows, in any order
 * @param orderHash of all that decides which rows a step takes
 */
public record Origin(
    String fit, JsonNode network, double startNorm, long rows, long dataHash, long orderHash) {
  private static final double ROUNDING = 1e-5;

  /** Why a fit of this origin may not go on from a checkpoint of the other. */
  public Optional<String> objectionTo(Origin saved) {
    if (fit.equals(saved.fit)) {
      return Optional.empty();
    }
    if (!network.equals(saved.network)) {
      return Optional.of("another network: " + firstDifference("network", network, saved.network));
    }
    if (Math.abs(startNorm - saved.startNorm) > ROUNDING * startNorm) {
      return Optional.of("another network: that fit began with other weights");
    }
    if (dataHash != saved.dataHash) {
      return Optional.of(
          "other data: %d training rows there and %d here, and the checksums of training and validation rows differ"
              .formatted(saved.rows, rows));
    }
    return Optional.empty();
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

package io.jccl.dl4j.internal.network;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.embeddings.WeightInitEmbedding;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;
import org.nd4j.shade.jackson.databind.node.ObjectNode;

/**
 * Edits DL4J's JSON, and builds networks from it. An edit of the JSON reaches every layer, within
 * whatever wrapper or vertex, which DL4J's own setters do not.
 *
 * <p>Every method throws IllegalArgumentException for JSON that DL4J cannot use.
 */
public final class Configurations {
  /**
   * This seed is used where none is given, and in place of 0, which ND4J takes to mean "pick one".
   */
  public static final long DEFAULT_SEED = 20_220_810;

  private static final long EARLIEST_CLOCK = Instant.parse("2015-01-01T00:00:00Z").toEpochMilli();
  private static final long LATEST_CLOCK = Instant.parse("2100-01-01T00:00:00Z").toEpochMilli();

  private Configurations() {}

  /**
   * Builds a network that keeps its weights in the given flat array, or in a copy if the network
   * has another data type. For null, the weights are drawn by the configuration's seed.
   */
  public static Network build(String json, @Nullable INDArray weights) {
    return refusingBadJson(
        () -> {
          if (mapper().readTree(json).has("networkInputs")) {
            var configuration = ComputationGraphConfiguration.fromJson(json);
            var graph = new ComputationGraph(configuration);
            graph.init(weights == null ? null : weights.castTo(configuration.getDataType()), false);
            return new Graph(graph);
          }
          var configuration = MultiLayerConfiguration.fromJson(json);
          var stack = new MultiLayerNetwork(configuration);
          stack.init(weights == null ? null : weights.castTo(configuration.getDataType()), false);
          return new LayerStack(stack);
        });
  }

  /**
   * Returns whether the configuration had pre-trained embeddings, whose values its JSON leaves out.
   */
  public static boolean lacksEmbeddings(String json) {
    return objectsIn(parse(json)).stream()
        .anyMatch(
            node ->
                node.path("@class").asText().equals(WeightInitEmbedding.class.getName())
                    && !node.hasNonNull("serializableInit"));
  }

  /**
   * Returns whether the configuration was given a seed. DL4J keeps no record of that, but without
   * one it takes the clock's milliseconds, which no seed in common use looks like.
   */
  public static boolean hasOwnSeed(String json) {
    return seedHoldersIn(parse(json)).stream()
        .map(holder -> holder.get("seed").asLong())
        .noneMatch(seed -> seed == 0 || (seed >= EARLIEST_CLOCK && seed < LATEST_CLOCK));
  }

  public static String withSeed(String json, long seed) {
    JsonNode tree = parse(json);
    seedHoldersIn(tree).forEach(holder -> holder.put("seed", seed == 0 ? DEFAULT_SEED : seed));
    return tree.toString();
  }

  /** Returns the JSON of each NeuralNetConfiguration, of which every layer has one. */
  private static List<ObjectNode> seedHoldersIn(JsonNode tree) {
    return objectsIn(tree).stream()
        .filter(node -> node.has("seed") && node.has("optimizationAlgo"))
        .toList();
  }

  /** Replaces the rate or the schedule of every updater that has one, and refuses if none has. */
  public static String withLearningRate(String json, double rate) {
    JsonNode tree = parse(json);
    boolean changed = false;
    for (ObjectNode node : objectsIn(tree)) {
      IUpdater updater = refusingBadJson(() -> updaterIn(node));
      if (updater != null && updater.hasLearningRate()) {
        updater.setLrAndSchedule(rate, null);
        node.removeAll().setAll(mapper().<ObjectNode>valueToTree(updater));
        changed = true;
      }
    }
    if (!changed) {
      throw new IllegalArgumentException(
          "learningRate is set, but none of the network's updaters has a learning rate");
    }
    return tree.toString();
  }

  private static @Nullable IUpdater updaterIn(ObjectNode node) throws Exception {
    boolean isUpdater =
        node.has("@class")
            && IUpdater.class.isAssignableFrom(
                mapper().getTypeFactory().findClass(node.get("@class").asText()));
    return isUpdater ? mapper().treeToValue(node, IUpdater.class) : null;
  }

  private static List<ObjectNode> objectsIn(JsonNode tree) {
    List<ObjectNode> objects = new ArrayList<>();
    if (tree instanceof ObjectNode object) {
      objects.add(object);
    }
    tree.forEach(child -> objects.addAll(objectsIn(child)));
    return objects;
  }

  private static JsonNode parse(String json) {
    return refusingBadJson(() -> mapper().readTree(json));
  }

  private static ObjectMapper mapper() {
    return NeuralNetConfiguration.mapper();
  }

  private static <T extends @Nullable Object> T refusingBadJson(Callable<T> action) {
    try {
      return action.call();
    } catch (Exception e) {
      throw new IllegalArgumentException(
          "DL4J cannot build a network from the configuration: " + e.getMessage(), e);
    }
  }
}

package io.jccl.dl4j.internal.ml;

import io.jccl.dl4j.internal.network.Graph;
import io.jccl.dl4j.internal.network.LayerStack;
import io.jccl.dl4j.internal.network.Network;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.jackson.core.JsonProcessingException;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Networks from DL4J's JSON, which does not say outright which kind it describes. */
public final class Configurations {
  private Configurations() {}

  /** With first weights drawn by the configuration's seed. */
  public static Network build(String json) {
    try {
      return new ObjectMapper().readTree(json).has("networkInputs")
          ? new Graph(new ComputationGraph(ComputationGraphConfiguration.fromJson(json)))
          : new LayerStack(new MultiLayerNetwork(MultiLayerConfiguration.fromJson(json)));
    } catch (JsonProcessingException | RuntimeException e) {
      throw new IllegalArgumentException(
          "DL4J cannot build a network from the configuration: " + e.getMessage(), e);
    }
  }

  public static void setLearningRate(Network network, double rate) {
    if (network instanceof Graph graph) {
      graph.model().setLearningRate(rate);
    } else {
      ((LayerStack) network).model().setLearningRate(rate);
    }
  }

  public static Network build(String json, INDArray weights) {
    Network network = build(json);
    INDArray own = network.model().params();
    if (own.length() != weights.length()) {
      throw new IllegalArgumentException(
          "The network has %d weights, but %d are given".formatted(own.length(), weights.length()));
    }
    own.assign(weights.castTo(own.dataType()).reshape(own.shape()));
    return network;
  }
}

package io.jccl.examples.pytorch;

import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import io.jccl.djl.TorchClassifier;
import io.jccl.djl.TorchNetwork;
import java.util.function.BiFunction;

/**
 * Makes a classifier with one hidden layer, for so many features and classes. The network is a DJL
 * Block, so it needs no Python. {@code jccl demo --data} loads this class by its name.
 */
public final class DenseClassifier implements BiFunction<Integer, Integer, TorchClassifier> {
  @Override
  public TorchClassifier apply(Integer features, Integer classes) {
    return new TorchClassifier()
        .setNetwork(TorchNetwork.of(() -> layers(classes), new Shape(features)))
        .setLearningRate(0.005)
        .setWeightDecay(1e-4);
  }

  private static Block layers(int classes) {
    return new SequentialBlock()
        .add(Linear.builder().setUnits(64).build())
        .add(Activation::relu)
        .add(Linear.builder().setUnits(classes).build());
  }
}

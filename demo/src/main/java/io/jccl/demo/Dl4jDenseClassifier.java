package io.jccl.demo;

import io.jccl.dl4j.Dl4jClassifier;
import java.util.function.BiFunction;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;

/** Makes a DL4J classifier with one hidden layer, for the given numbers of features and classes. */
public final class Dl4jDenseClassifier implements BiFunction<Integer, Integer, Dl4jClassifier> {
  @Override
  public Dl4jClassifier apply(Integer features, Integer classes) {
    return new Dl4jClassifier()
        .setNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .updater(new Adam(0.005))
                .l2(1e-4)
                .list(
                    new DenseLayer.Builder().nOut(64).activation(Activation.RELU).build(),
                    new OutputLayer.Builder().nOut(classes).build())
                .setInputType(InputType.feedForward(features))
                .build());
  }
}
